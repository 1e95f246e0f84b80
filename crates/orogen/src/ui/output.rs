//! Buffered output that never interrupts the work that it describes.

use std::io::{self, ErrorKind, Write};
use std::sync::{Arc, Mutex};

use super::locked;

const FLUSH_AT_BYTES: usize = 64 << 10;

/// A shared handle whose writes always succeed. After a real failure, the rest is dropped and the failure is kept
/// for [`Output::close`].
#[derive(Clone)]
pub struct Output(Arc<Mutex<Buffered>>);

struct Buffered {
    sink: Box<dyn Write + Send>,
    buffer: Vec<u8>,
    failure: Option<io::Error>,
}

impl Output {
    pub fn new(sink: impl Write + Send + 'static) -> Output {
        Output(Arc::new(Mutex::new(Buffered { sink: Box::new(sink), buffer: Vec::new(), failure: None })))
    }

    pub fn put(&self, bytes: impl AsRef<[u8]>) {
        let (mut inner, bytes) = (locked(&self.0), bytes.as_ref());
        if inner.buffer.len() + bytes.len() < FLUSH_AT_BYTES {
            inner.buffer.extend_from_slice(bytes);
        } else {
            inner.send(bytes);
        }
    }

    pub fn send(&self) {
        locked(&self.0).send(&[]);
    }

    /// A reader that went away, as `head` does, is no failure; a full disk is.
    pub fn close(&self) -> io::Result<()> {
        self.send();
        locked(&self.0).failure.take().filter(|cause| cause.kind() != ErrorKind::BrokenPipe).map_or(Ok(()), Err)
    }
}

impl Buffered {
    fn send(&mut self, tail: &[u8]) {
        if self.failure.is_none() {
            let sent = self.sink.write_all(&self.buffer).and_then(|()| self.sink.write_all(tail));
            self.failure = sent.and_then(|()| self.sink.flush()).err();
        }
        self.buffer.clear();
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.send();
        Ok(())
    }
}
