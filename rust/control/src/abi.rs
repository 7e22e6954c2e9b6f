// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The ABI of `/dev/evtrace`, as `include/uapi/linux/evtrace.h` documents it.
//!
//! A test checks that the two agree.

use crate::numbered;

/// The most bytes of attributes in a request.
pub const MAX_REQUEST: usize = 1 << 20;

/// The most recordings at once.
pub const MAX_RECORDINGS: usize = 64;

/// The most selections in a recording.
pub const MAX_SELECTIONS: usize = 256;

/// The most triggers in a recording.
pub const MAX_TRIGGERS: usize = 16;

/// The most process ids that a recording can be given.
pub const MAX_PIDS: usize = 1024;

/// The most bytes in a glob of event names.
pub const MAX_GLOB: usize = 255;

/// The most bytes in a list of globs of functions.
pub const MAX_FUNCTIONS: usize = 8192;

/// The most bytes in a description.
pub const MAX_DESCRIPTION: usize = 8192;

/// The most bytes in a mark.
pub const MAX_MARK: usize = 1024;

/// The most bytes in the message of a refusal, with its NUL.
pub const MAX_MESSAGE: usize = 256;

/// How many bytes of a CPU's buffer a trigger needs for each event that it waits for.
pub const BYTES_PER_EVENT_AFTER: u64 = 128;

/// `struct evtrace_request`, the argument of every [`Command`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Request {
    /// The address of the [attributes](crate::attribute).
    pub attributes: u64,
    /// Their size in bytes.
    pub size: u64,
    /// The address of [`MAX_MESSAGE`] bytes for the reason of a refusal, or zero.
    pub message: u64,
}

numbered! {
    /// The numbers of the ioctls, whose type is [`evtrace_format::uapi::IOC_TYPE`].
    Command: u8 {
        /// Creates a recording and starts it.
        Create = 0x10,
        /// Starts a stopped recording again.
        Start = 0x11,
        /// Stops a recording.
        Stop = 0x12,
        /// Empties a recording.
        Clear = 0x13,
        /// Frees a recording.
        Destroy = 0x14,
        /// Returns a descriptor of a [`File`].
        Open = 0x15,
        /// Waits until a trigger has taken a snapshot.
        Wait = 0x16,
        /// Counts the triggered snapshot as saved or missed, and frees it.
        Release = 0x17,
        /// Lets the snapshot triggers fire again.
        Rearm = 0x18,
        /// Frees the reserved RAM of a trace that an earlier boot or channel has left.
        Discard = 0x19,
    }
}

numbered! {
    /// What an attribute says.
    Key: u32 {
        /// Text: the name of a recording or channel.
        Name = 1,
        /// Text: what `status` is to say of a recording or a trigger.
        Description = 2,
        /// Flag: a full buffer overwrites its oldest events.
        Overwrite = 3,
        /// Number: the bytes of each CPU's buffer.
        Size = 4,
        /// Number: the bytes of a sub-buffer.
        SubbufferSize = 5,
        /// Flag: events carry no context.
        NoContext = 6,
        /// Number: a CPU.
        Cpu = 7,
        /// Flag: the recording outlives the file that created it.
        Detached = 8,
        /// Number: record this process or thread, and no others but those also named.
        Pid = 9,
        /// Flag: record the processes that recorded ones start.
        Children = 10,
        /// Flag: record the processes that the caller starts, as if they were named.
        OwnChildren = 11,
        /// Nested: a selection of events.
        Select = 12,
        /// Nested: a trigger.
        Trigger = 13,
        /// Text: a glob of event names.
        Event = 14,
        /// Bytes: a filter [program](crate::program).
        Filter = 15,
        /// Flag: the selection holds for every thread, whichever are named.
        AnyThread = 16,
        /// Number: a trigger's [`Action`].
        Action = 17,
        /// Number: a trigger fires each time that this many events have passed its filter.
        Count = 18,
        /// Number: a trigger acts after this many more events.
        After = 19,
        /// Flag: leave out the dormant events that the caller's own threads cause.
        IgnoreOwn = 20,
        /// Text: a glob of events that [`Key::IgnoreOwn`] does not apply to.
        KeepOwn = 21,
        /// Number: a [`File`].
        File = 22,
        /// Number: the first entry of [`File::Threads`] that is wanted.
        Cursor = 23,
        /// Flag: [`File::Threads`] is to list the threads that are alive too.
        Alive = 24,
        /// Number: milliseconds.
        Timeout = 25,
        /// Flag: the snapshot was saved.
        Saved = 26,
        /// Text: globs of the functions that `ftrace:function` is for.
        Functions = 27,
        /// Text: globs of the functions that the events of call graphs are for.
        Graph = 28,
        /// Flag: a glob of functions may match none yet.
        AllowUnknown = 29,
        /// Flag: the kernel's stack follows each event that the selection takes.
        Stack = 30,
        /// Flag: the recording lies in reserved RAM.
        Persistent = 31,
        /// Flag: each event is flushed from the caches.
        Flush = 32,
        /// Number: how many events are printed at an oops or panic.
        Dump = 33,
        /// Number: the id of a trace in [`File::Region`].
        Trace = 34,
    }
}

numbered! {
    /// What a trigger does.
    Action: u8 {
        /// Starts the recording, which waits until then.
        Start = 1,
        /// Stops the recording.
        Stop = 2,
        /// Takes a snapshot and keeps it.
        Snapshot = 3,
    }
}

impl Action {
    /// The name, as users write it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Snapshot => "snapshot",
        }
    }
}

numbered! {
    /// What [`Command::Open`] opens.
    File: u8 {
        /// The events on offer.
        Events = 1,
        /// The state of one recording, or of all.
        Status = 2,
        /// A channel's `metadata`.
        Metadata = 3,
        /// A channel's `stats`.
        Stats = 4,
        /// A channel's `snapshot`.
        Snapshot = 5,
        /// A channel's `cpuN`.
        Cpu = 6,
        /// The snapshot that a trigger has taken.
        Triggered = 7,
        /// The names of threads.
        Threads = 8,
        /// The places and names of code.
        Symbols = 9,
        /// The reserved RAM, with zeros in the place of open channels.
        Region = 10,
    }
}
