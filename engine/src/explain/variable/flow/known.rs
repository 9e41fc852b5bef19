//! What the functions of the engine and of the standard library do with a handle, by their names.

/// Methods that return the handle that they were given, always or when they have nothing to do.
pub(super) const PASS_ON: [&str; 9] = [
    "named",
    "requires_grad_",
    "to",
    "to_dtype",
    "cpu",
    "contiguous",
    "dropout",
    "flatten",
    "map_err",
];
/// Functions whose result is, or only wraps, their argument.
pub(super) const WRAP: [&str; 5] = ["Ok", "Box::new", "Rc::new", "RefCell::new", "Cell::new"];
/// Functions that return what their closure returns.
pub(super) const RUN: [&str; 6] =
    ["no_grad", "enable_grad", "autocast", "inference_mode", "checkpoint", "save_on_cpu"];
/// Methods that put their argument into their receiver.
pub(in crate::explain::variable) const PUT: [&str; 8] =
    ["push", "push_back", "push_front", "insert", "extend", "replace", "set", "get_or_insert"];
/// Methods that take an element out of their receiver.
pub(super) const TAKE_OUT: [&str; 7] =
    ["pop", "pop_back", "pop_front", "remove", "swap_remove", "unwrap", "expect"];
/// Methods that leave the elements of a collection or an `Option` where they are, or drop them.
pub(super) const LOOK: [&str; 23] = [
    "as_mut",
    "as_ref",
    "as_slice",
    "back",
    "borrow",
    "clear",
    "contains_key",
    "entry",
    "first",
    "front",
    "get",
    "is_empty",
    "is_none",
    "is_some",
    "iter",
    "iter_mut",
    "keys",
    "last",
    "len",
    "retain",
    "truncate",
    "values",
    "windows",
];
/// Functions and ops that are done with their argument when they return.
pub(super) const USE_UP: [&str; 19] = [
    "drop",
    "step",
    "forward",
    "add",
    "add_",
    "sub",
    "sub_",
    "mul",
    "mul_",
    "div",
    "div_",
    "copy_",
    "matmul",
    "linear",
    "cross_entropy",
    "mse_loss",
    "backward_with",
    "cat",
    "stack",
];
