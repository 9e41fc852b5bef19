//! The harness, the engine and all that they use, linked once as a shared library.
//!
//! A lesson's tests are linked again after every save. Against this library that takes a third of
//! the time. Lessons use it only on Linux with glibc, where it has been tried.

use vramlings_harness as _;
