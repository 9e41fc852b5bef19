//! Links a program to the harness and the engine as one shared library.
//!
//! An answer is linked again after every save, and against that library it takes a third of the
//! time. Lessons use it only on Linux with glibc, where it has been tried.
//!
//! The library is the crate in `shared/`. Cargo must build it as a dependency: one that is asked for
//! by name gets a copy of the standard library, and no program can then link it.

use vramlings_shared as _;
