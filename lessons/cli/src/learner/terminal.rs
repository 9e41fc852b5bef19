//! Reading single keys, and giving the terminal back as it was, even to a signal that ends the
//! command.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use anyhow::Result;
use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal;
use signal_hook::consts::TERM_SIGNALS;
use signal_hook::{flag, low_level};

pub struct Terminal {
    /// While this is set, a signal ends the command at once, as it does any other.
    is_restored: Arc<AtomicBool>,
    /// The signal that has come, or 0.
    signal: Arc<AtomicUsize>,
}

/// The terminal is raw for as long as this lives.
pub struct Keys<'a>(&'a Terminal);

impl Terminal {
    pub fn new() -> Result<Terminal> {
        let (is_restored, signal) = (Arc::new(AtomicBool::new(true)), Arc::default());
        for &number in TERM_SIGNALS {
            flag::register_conditional_default(number, Arc::clone(&is_restored))?;
            flag::register_usize(number, Arc::clone(&signal), number as usize)?;
        }
        Ok(Terminal { is_restored, signal })
    }

    pub fn keys(&self) -> Result<Keys<'_>> {
        self.is_restored.store(false, SeqCst);
        let keys = Keys(self);
        terminal::enable_raw_mode()?;
        Ok(keys)
    }
}

impl Keys<'_> {
    /// The letter that is pressed within this time. Ctrl-C, Ctrl-D and a signal all count as `q`.
    pub fn next(&self, patience: Duration) -> Result<Option<char>> {
        if self.0.signal.load(SeqCst) != 0 {
            return Ok(Some('q'));
        }
        if event::poll(patience)?
            && let Event::Key(key) = event::read()?
            && let (KeyCode::Char(letter), KeyEventKind::Press) = (key.code, key.kind)
        {
            let is_interrupt =
                key.modifiers.contains(KeyModifiers::CONTROL) && "cd".contains(letter);
            return Ok(Some(if is_interrupt { 'q' } else { letter.to_ascii_lowercase() }));
        }
        Ok(None)
    }
}

impl Drop for Keys<'_> {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
        self.0.is_restored.store(true, SeqCst);
        if let signal @ 1.. = self.0.signal.load(SeqCst) {
            let _ = low_level::emulate_default_handler(signal as c_int);
        }
    }
}
