//! The cap on work that is under way. Work that waits only for the journal may lend its slot out.

use std::cell::Cell;

pub struct Slots {
    limit: usize,
    taken: Cell<usize>,
    /// How much work has lent its slot out, and how much may.
    aside: Cell<usize>,
    room_aside: Cell<usize>,
}

impl Slots {
    pub fn new(limit: usize) -> Self {
        let (taken, aside, room_aside) = Default::default();
        Self { limit: limit.max(1), taken, aside, room_aside }
    }

    pub(super) fn admits_new_work(&self) -> bool {
        let taken = self.taken.get();
        taken < self.limit && taken + self.aside.get() < self.limit + self.room_aside.get()
    }

    pub(super) fn take(&self) {
        self.taken.set(self.taken.get() + 1);
    }

    pub(super) fn release(&self) {
        self.taken.set(self.taken.get() - 1);
    }

    pub fn set_room_aside(&self, room: usize) {
        self.room_aside.set(room);
    }

    /// Lends the caller's slot out, if there is room. It must come back before it makes a call, or ends.
    pub fn step_aside(&self) -> bool {
        let has_room = self.room_aside.get() > 0;
        if has_room {
            self.release();
            self.aside.set(self.aside.get() + 1);
        }
        has_room
    }

    /// Takes a slot again, if one is free.
    pub fn come_back(&self) -> bool {
        let is_free = self.taken.get() < self.limit;
        if is_free {
            self.take();
            self.aside.set(self.aside.get() - 1);
        }
        is_free
    }
}
