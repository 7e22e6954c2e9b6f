// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Prints call graphs nested, and stacks with a line for each frame.

use super::{number, text::element};
use crate::{Class, Event, Field};

/// The event that holds a stack. Its `event_id` is the id of the event that it belongs to.
pub const STACK: &str = "ftrace:kernel_stack";

/// The width of whole microseconds.
const MICROS_WIDTH: usize = 7;

/// Deeper calls are indented no further.
const MAX_DEPTH: u64 = 100;

/// How to print an event of one of these kinds, after its name.
#[derive(Debug)]
pub(super) enum Calls {
    Graph {
        function: Field,
        depth: Field,
        /// Only a return has one.
        duration: Option<Box<Field>>,
    },
    Stack {
        frames: Field,
        /// Traces of release 0.1.0 lack it.
        truncated: Option<Box<Field>>,
    },
}

impl Calls {
    pub(super) fn new(class: &Class) -> Option<Self> {
        let field = |name| class.integer_field(name).cloned();
        let graph = |duration| {
            Some(Self::Graph {
                function: field("func")?,
                depth: field("depth")?,
                duration,
            })
        };
        match (class.name.as_str(), &class.fields[..]) {
            ("ftrace:funcgraph_entry", [_, _]) => graph(None),
            ("ftrace:funcgraph_exit", [_, _, _]) => graph(Some(field("duration_ns")?.into())),
            (STACK, [_, frames] | [_, _, frames]) if class.has_code() && !frames.is_integer() => {
                Some(Self::Stack {
                    frames: frames.clone(),
                    truncated: field("truncated").map(Box::new),
                })
            }
            _ => None,
        }
    }

    pub(super) fn append(&self, out: &mut Vec<u8>, event: &Event<'_>) {
        match self {
            Self::Graph {
                function,
                depth,
                duration,
            } => {
                duration_column(out, duration.as_ref().map(|field| event.integer(field)));
                let indent = 2 * event.integer(depth).min(MAX_DEPTH) as usize;
                out.resize(out.len() + indent, b' ');
                out.extend_from_slice(if duration.is_some() { b"} " } else { b"" });
                element(out, event, function, event.integer(function));
                out.extend_from_slice(if duration.is_some() { b"" } else { b" {" });
            }
            Self::Stack { frames, truncated } => {
                for frame in event.integers(frames) {
                    out.extend_from_slice(b"\n => ");
                    element(out, event, frames, frame);
                }
                if truncated.as_ref().is_some_and(|f| event.integer(f) != 0) {
                    out.extend_from_slice(b"\n => ...");
                }
            }
        }
    }
}

/// The name of a return's event is the shorter by a letter, which this makes up for.
fn duration_column(out: &mut Vec<u8>, nanos: Option<u64>) {
    match nanos {
        Some(nanos) => {
            let digits = (nanos / 1000).max(1).ilog10() as usize + 1;
            out.resize(out.len() + 2 + MICROS_WIDTH.saturating_sub(digits), b' ');
            number::unsigned(out, nanos / 1000);
            out.push(b'.');
            number::padded(out, nanos % 1000, 3);
            out.extend_from_slice(b" us");
        }
        None => out.resize(out.len() + 1 + MICROS_WIDTH + ".000 us".len(), b' '),
    }
    out.extend_from_slice(b" | ");
}
