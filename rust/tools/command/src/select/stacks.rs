// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Keeps each stack with the event that it belongs to.
//!
//! A stack has the id of its event, and the same context. Other events can come between the two, but
//! one with that id and context only by interrupting, and then its own stack comes first.

use evtrace_reader::{Event, TraceSet, render::STACK};

/// Four levels, each with interrupts on or off.
const CONTEXTS: usize = 8;

/// For each CPU, id and context, a bit for each event that still lacks its stack, which says whether
/// it was selected. The latest is the lowest.
pub struct Stacks(Vec<Vec<[u8; CONTEXTS]>>);

impl Stacks {
    pub fn new(set: &TraceSet) -> Self {
        Self(vec![Vec::new(); set.lanes().len()])
    }

    /// Whether to take `event`: because it `is_selected`, or is the stack of an event that was.
    #[inline]
    pub fn takes(&mut self, event: &Event<'_>, is_selected: bool) -> bool {
        if event.class.name == STACK {
            return self.is_of_selected(event) || is_selected;
        }
        let waiting = self.waiting(event, event.class.id);
        *waiting = (*waiting << 1) | u8::from(is_selected);
        is_selected
    }

    fn is_of_selected(&mut self, stack: &Event<'_>) -> bool {
        let field = stack.class.integer_field("event_id");
        let Some(id) = field.and_then(|field| u16::try_from(stack.integer(field)).ok()) else {
            return false;
        };
        let waiting = self.waiting(stack, id);
        let was_selected = *waiting & 1 != 0;
        *waiting >>= 1;
        was_selected
    }

    /// The bits for events with `id` that are on the CPU and in the context of `event`.
    #[inline]
    fn waiting(&mut self, event: &Event<'_>, id: u16) -> &mut u8 {
        let (ids, id) = (&mut self.0[event.lane], usize::from(id));
        if ids.len() <= id {
            ids.resize(id + 1, [0; CONTEXTS]);
        }
        let context = event.context().map_or(0, |context| {
            2 * context.level() as usize + usize::from(context.irqs_off())
        });
        &mut ids[id][context]
    }
}
