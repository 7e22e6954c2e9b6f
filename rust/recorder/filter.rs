// SPDX-License-Identifier: GPL-2.0

//! Filters that are linked for one type of event.

use core::fmt;
use evtrace::{format::nul::until_nul, Cpu, Event, EventType, Field, Text};
use evtrace_control::program::{self, Common, Facts, Place, Program, Step};
use kernel::prelude::*;

/// The steps of a program. There are none if there is no filter.
pub(crate) type Steps = KVec<Step<Field>>;

/// Links `program`, which may be empty, and tells `misfit` of each field that it cannot compare.
pub(crate) fn link(
    program: &[u8],
    ty: &EventType,
    mut misfit: impl FnMut(&str) -> Result,
) -> Result<Steps> {
    let mut steps = KVec::new();
    if program.is_empty() {
        return Ok(steps);
    }
    let find = |name: &str| {
        ty.field(name).map(|field| Place {
            ty: field.ty(),
            offset: field.offset(),
            handle: field,
        })
    };
    for (step, field) in Program::verify(program).map_err(|_| EINVAL)?.link(find) {
        field.map_or(Ok(()), &mut misfit)?;
        steps.push(step, GFP_KERNEL)?;
    }
    Ok(steps)
}

struct Logged<'a>(&'a Cpu, &'a Event<'a>);

impl Facts for Logged<'_> {
    type Field = Field;

    #[inline(always)]
    fn fixed(&self) -> &[u8] {
        self.1.fixed()
    }

    #[inline(always)]
    fn common(&self, which: Common) -> u32 {
        match which {
            Common::Cpu => self.0.id(),
            Common::Priority => self.0.thread().priority() as u32,
            Common::Pid | Common::Comm => self.0.thread().id(),
        }
    }

    #[inline(always)]
    fn text(&self, field: Option<&Field>, test: impl FnOnce(&[u8]) -> bool) -> bool {
        let name;
        test(match field {
            Some(field) => match self.1.text(*field) {
                Some(text) => text,
                None => return false,
            },
            None => {
                name = self.0.thread().name();
                until_nul(&name)
            }
        })
    }
}

/// Whether `event` passes the `steps` that were linked from `program`. Any context may call this.
#[inline(always)]
pub(crate) fn passes(steps: &Steps, program: &[u8], cpu: &Cpu, event: &Event<'_>) -> bool {
    steps.is_empty() || program::run(steps, program, &Logged(cpu, event))
}

/// Does the same for steps that are all quick.
#[inline(always)]
pub(crate) fn passes_quickly(steps: &Steps, cpu: &Cpu, event: &Event<'_>) -> bool {
    program::run_quickly(steps, &Logged(cpu, event))
}

struct Misfit {
    event: Text,
    field: Text,
    is_late: bool,
}

/// The comparisons that do not apply to some event, and are false for it.
///
/// User space knows of those for the events that it has seen. Later ones are reported.
#[derive(Default)]
pub(crate) struct Misfits {
    known: KVVec<Misfit>,
    /// Whether some early ones did not fit, so that late ones cannot be told from them.
    is_incomplete: bool,
    /// Whether the recording has been created.
    pub(crate) is_late: bool,
}

impl Misfits {
    /// How many are remembered.
    const MAX: usize = 8192;

    pub(crate) fn note(&mut self, recording: &str, event: &str, field: &str) -> Result {
        let same = |m: &Misfit| m.event.as_str() == event && m.field.as_str() == field;
        self.is_incomplete |= !self.is_late && self.known.len() == Self::MAX;
        if self.is_incomplete || self.known.iter().any(same) {
            return Ok(());
        }
        if self.is_late {
            pr_warn!("{recording}: a filter's comparison of {field} does not apply to {event}\n");
        }
        if self.is_late && self.known.len() == Self::MAX {
            // An early one, if there is any, comes first.
            let _ = self.known.remove(0);
        }
        if self.known.len() < Self::MAX {
            let misfit = Misfit {
                event: Text::copy(event)?,
                field: Text::copy(field)?,
                is_late: self.is_late,
            };
            self.known.push(misfit, GFP_KERNEL)?;
        }
        Ok(())
    }

    /// Writes the lines of the status.
    pub(crate) fn show(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let mut late = self.known.iter().filter(|misfit| misfit.is_late);
        late.try_for_each(|Misfit { event, field, .. }| {
            let (event, field) = (event.as_str(), field.as_str());
            writeln!(out, "misfit event={event} field={field}")
        })
    }
}
