//! One check for each exercise. They run against every answer, right or wrong.

vramlings_harness::exercises![step_bytes, stacked, forecast, warm_up, whole_song];

use vramlings_harness::take_gradients;
