//! What goes wrong.

use std::time::Duration;

use super::world::{Machine, World};
use crate::simulated_disk::{Data, Fault, KILL, Survives};

impl World {
    /// The command that starts now may die, or meet a failing disk, at any of its operations.
    pub fn maybe_inject_fault(&mut self, machine: usize) {
        let fault = match fastrand::u8(..12) {
            0..3 => Fault::Death,
            3 => Fault::Once,
            4 => Fault::DiskFull,
            _ => return,
        };
        self.machines[machine].disk.inject(fastrand::usize(..60), fault);
    }

    /// Restarts the machine if the command died. Nothing may depend on an `errored.tfstate`, so that is deleted.
    pub fn end_command(&mut self, machine: usize, outcome: String) {
        let disk = &mut self.machines[machine].disk;
        let is_dead = disk.is_dead();
        if is_dead && fastrand::u8(..3) == 0 {
            let data = [Data::All, Data::Half, Data::None][fastrand::usize(..3)];
            *disk = disk.restarted(Survives { names: fastrand::bool(), data });
        } else if is_dead {
            *disk = disk.restarted(KILL);
        } else {
            disk.heal();
        }
        disk.remove_where(|path| path.contains("errored"));
        self.note(machine, if is_dead { format!("killed while it {outcome}") } else { outcome });
    }

    pub fn kill(&mut self, machine: usize) {
        let Some(apply) = self.applies[machine].take() else { return };
        self.machines[machine].disk.kill();
        drop(apply);
        self.end_command(machine, "applied".into());
    }

    pub fn force_unlock(&mut self) {
        let Some(service) = self.service() else { return };
        if service.contents().holder.take().is_none() {
            return;
        }
        // Nobody types the next command within a second.
        self.clock.advance(Duration::from_secs(1));
        self.note(0, if self.is_quiet() { "forced the lock" } else { "forced the lock of a live run" });
    }

    /// The data directory may go at any time. The rest must not hold the only copy of a journal, or the state.
    pub fn lose_files(&mut self, machine: usize) {
        let has_journals = self.applies[machine].is_some() || !self.machines[machine].disk.journals().is_empty();
        if self.service().is_none() || (self.keeps_only_copies(machine) && has_journals) {
            self.machines[machine].disk.remove_where(|path| path.starts_with("/data"));
            return self.note(machine, "deleted its data directory");
        }
        self.kill(machine);
        self.machines[machine] = Machine::new(self.machines[machine].role);
        self.note(machine, "lost a working directory");
    }

    pub fn change_the_weather(&mut self) {
        let Some(service) = self.service() else { return };
        let mut contents = service.contents();
        let end = self.clock.elapsed() + Duration::from_secs(if fastrand::u8(..4) == 0 { 100 } else { 8 });
        let weather = match fastrand::u8(..7) {
            0 => {
                contents.down_until = end;
                "the backend goes down"
            }
            1 => {
                contents.journals_down_until = end;
                "the backend's journals go down"
            }
            2 => {
                contents.failure_odds = 8;
                "requests fail and answers are lost"
            }
            3 => {
                self.stall_odds = 8;
                "requests stall"
            }
            _ => {
                (contents.failure_odds, self.stall_odds) = (0, 0);
                (contents.down_until, contents.journals_down_until) = Default::default();
                "the backend is well"
            }
        };
        self.note(0, weather);
    }
}
