//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![force_bytes, oscillator, sharpness, offload_large, meta_step];
