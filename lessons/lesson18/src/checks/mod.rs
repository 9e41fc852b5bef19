//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![update_peak, product_peak, overlap, neighbours, embed_corpus];
