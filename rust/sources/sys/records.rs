// SPDX-License-Identifier: GPL-2.0

//! The events that the module makes up itself. C fills all but the latencies.

use evtrace::format::schema::{Field, Kind, Shape, Type};

/// The fixed part of an event.
///
/// # Safety
///
/// The type has no padding, and is what `FIELDS` describe.
pub(crate) unsafe trait Record: 'static {
    const NAME: &'static str;
    const FIELDS: &'static [Field<'static>];
}

const fn field(name: &'static str, kind: Kind, size: usize, shape: Shape) -> Field<'static> {
    let (size, shape) = match kind {
        Kind::Text => (1, Shape::Array(size as u32)),
        _ => (size as u8, shape),
    };
    Field {
        name,
        ty: Type { kind, size, shape },
        labels: &[],
    }
}

macro_rules! records {
    ($($record:ident $name:literal { $($field:ident: $ty:ty = $kind:ident),* $(,)? })*) => {$(
        #[repr(C, packed)]
        #[allow(dead_code, reason = "the core reads the fields, and C may write them")]
        pub(crate) struct $record {
            $(pub(crate) $field: $ty),*
        }

        // SAFETY: The structure is packed, and each field is described with its own size.
        unsafe impl Record for $record {
            const NAME: &'static str = $name;
            const FIELDS: &'static [Field<'static>] =
                &[$(field(stringify!($field), Kind::$kind, size_of::<$ty>(), Shape::Scalar)),*];
        }
    )*};
}

/// `struct stack_record` in `stack.c`. It has no value for an outlet to log.
pub(crate) enum Stack {}

// SAFETY: The type has no values.
unsafe impl Record for Stack {
    const NAME: &'static str = "ftrace:kernel_stack";
    const FIELDS: &'static [Field<'static>] = &[
        field("event_id", Kind::Unsigned, 2, Shape::Scalar),
        field("truncated", Kind::Bool, 1, Shape::Scalar),
        field("caller", Kind::Code, 8, Shape::Slice),
    ];
}

records! {
    Call "ftrace:function" { ip: u64 = Code, parent_ip: u64 = Code }
    Entry "ftrace:funcgraph_entry" { func: u64 = Code, depth: u16 = Unsigned }
    Exit "ftrace:funcgraph_exit" {
        func: u64 = Code,
        depth: u16 = Unsigned,
        duration_ns: u64 = Unsigned,
    }
    Fault "exceptions:page_fault_exit" { outcome: i8 = Signed, address: u64 = Hex }
    Wakeup "latency:wakeup" {
        comm: [u8; 16] = Text,
        pid: i32 = Signed,
        prio: i32 = Signed,
        delay_ns: u64 = Unsigned,
    }
    Irq "latency:irq" { irq: i32 = Signed, name: [u8; 32] = Text, delay_ns: u64 = Unsigned }
    Syscall "latency:syscall" { id: i64 = Signed, ret: i64 = Signed, delay_ns: u64 = Unsigned }
}
