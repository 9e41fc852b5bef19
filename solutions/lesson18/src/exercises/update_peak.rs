//! A trained weight has a gradient and two moments. The temporaries come on top of those.

pub const fn default_peak(words: usize, width: usize, layers: usize, classes: usize) -> usize {
    let (trained, frozen) = ((words + classes) * width * 4, layers * width * width * 4);
    frozen + 4 * trained + trained
}

pub const fn for_loop_peak(words: usize, width: usize, layers: usize, classes: usize) -> usize {
    let (trained, frozen) = ((words + classes) * width * 4, layers * width * width * 4);
    let table = words * width * 4;
    frozen + 4 * trained + 2 * table
}
