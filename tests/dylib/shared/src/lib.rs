//! The harness, the engine and all that they use, linked once as a shared library.

use vramlings_harness as _;
