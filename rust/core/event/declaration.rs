// SPDX-License-Identifier: GPL-2.0

//! Events that are declared in a module's code, and how the core finds them.
//!
//! A module has no way to run code or to name a section of its own without saying so in its init.
//! But the kernel keeps a table of its parameters, so each declaration adds an entry there that no
//! user can see or set, and that is known by its operations.

use super::{c, line, printk, EventType, Site};
use crate::{
    registry::{self, Owner, Switch},
    sys::modules::{self, Module},
};
use core::ptr;
use evtrace_format::schema::{is_event_name, Schema};
use kernel::{bindings, module_param::KernelParam, prelude::*, rbtree::RBTree};

/// An event that [`declare_event!`](crate::declare_event) has declared.
#[repr(C)]
pub struct Declaration {
    site: Site,
    schema: &'static Schema<'static>,
}

extern "C" fn refuse_to_set(_value: *const c_char, _param: *const bindings::kernel_param) -> c_int {
    EINVAL.to_errno()
}

/// Operations that mark a parameter as an event of one sort.
#[doc(hidden)]
#[repr(transparent)]
pub struct Marker(bindings::kernel_param_ops);

impl Marker {
    pub(super) const fn new() -> Self {
        Self(bindings::kernel_param_ops {
            set: Some(refuse_to_set),
            ..pin_init::zeroed()
        })
    }
}

/// Defines a [`Marker`] that other modules can name.
macro_rules! define_marker {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[no_mangle]
        pub(super) static $name: super::declaration::Marker = super::declaration::Marker::new();
    };
}
pub(super) use define_marker;

/// Marks a parameter that points to a [`Declaration`].
static MARKER: Marker = Marker::new();

impl Declaration {
    #[doc(hidden)]
    pub const fn new(schema: &'static Schema<'static>) -> Self {
        Self {
            site: Site::new(),
            schema,
        }
    }

    /// The entry for the section `__param` of the module that holds the declaration.
    #[doc(hidden)]
    pub const fn param(this: *const Self) -> KernelParam {
        KernelParam::new(bindings::kernel_param {
            name: (&raw const crate::version::BUILT_FOR_ANOTHER_EVTRACE).cast(),
            ops: &MARKER.0,
            level: -1,
            __bindgen_anon_1: bindings::kernel_param__bindgen_ty_1 {
                arg: this.cast_mut().cast(),
            },
            ..pin_init::zeroed()
        })
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn site(&self) -> &Site {
        &self.site
    }
}

impl Switch for Site {
    fn site(&self) -> &Site {
        self
    }

    fn switch(&self, on: bool) -> Result {
        // SAFETY: Only `register` passes a bare site to the registry, and one in a module's static.
        unsafe { &*ptr::from_ref(&self.key) }.set(on);
        Ok(())
    }
}

/// What an entry in a module's parameters declares.
#[derive(Clone, Copy)]
enum Entry<'a> {
    RustEvent(&'a Declaration),
    RustLine(&'a line::Line, line::Types),
    CEvent(&'a c::Declaration),
    CLine(&'a printk::Line),
}

impl<'a> Entry<'a> {
    fn new(param: &'a bindings::kernel_param) -> Option<Self> {
        let is = |marker: &Marker| ptr::eq(param.ops, &marker.0);
        // SAFETY: Each marker is used only with what its documentation says, which lasts as long as
        // the module that holds the parameter.
        unsafe {
            let argument = param.__bindgen_anon_1.arg;
            if is(&MARKER) {
                Some(Self::RustEvent(&*argument.cast()))
            } else if is(&line::evtrace_rust_line_marker) {
                let (line, types) = core::mem::transmute::<*mut c_void, line::Describe>(argument)();
                Some(Self::RustLine(line, types))
            } else if is(&c::evtrace_event_marker) {
                Some(Self::CEvent(&*argument.cast()))
            } else if is(&printk::evtrace_line_marker) {
                Some(Self::CLine(&*argument.cast()))
            } else {
                None
            }
        }
    }

    fn site(self) -> &'a Site {
        match self {
            Self::RustEvent(event) => &event.site,
            Self::RustLine(line, _) => &line.site,
            Self::CEvent(event) => event.site,
            Self::CLine(line) => &line.site,
        }
    }

    /// # Safety
    ///
    /// The site is not registered.
    unsafe fn event_type(self) -> Result<EventType> {
        match self {
            Self::RustEvent(event) => EventType::new(event.schema, false),
            Self::RustLine(line, types) => line.event_type(types),
            Self::CEvent(event) => event.event_type(),
            // SAFETY: The caller vouches for it.
            Self::CLine(line) => unsafe { line.compile() },
        }
    }

    /// Refuses a Rust line of which generic or inline code has made copies that cannot share its
    /// site. `first` is the first entry for that site in `module`, or in the kernel's image.
    fn check(self, first: Self, module: Option<&Module>) -> Result {
        let (Self::RustLine(line, types), Self::RustLine(_, first_types)) = (self, first) else {
            return Ok(());
        };
        let reason = if module.is_some_and(|module| !module.holds(ptr::from_ref(&line.site).addr()))
        {
            "a line was inlined from another module; mark its function #[inline(never)]"
        } else if types != first_types {
            "a line in generic code has arguments of several types; convert them to one"
        } else {
            return Ok(());
        };
        pr_err!("{}:{}: {reason}\n", line.format.file, line.format.line);
        Err(EINVAL)
    }
}

/// Registers each site that `params` name once, however many entries name it, and only if all of
/// those pass. They are of `module`, or of the kernel's image. An error of `refused` ends the work.
fn register(
    params: &[bindings::kernel_param],
    module: Option<&Module>,
    refused: fn(Error) -> Result,
) -> Result {
    let owner = module.map_or_else(Owner::unique, Owner::of);
    let entries = || params.iter().filter_map(Entry::new);
    let address = |entry: Entry<'_>| ptr::from_ref(entry.site()).addr();
    // The first entry of each site that has yet to be registered, and what is wrong with the site.
    let mut sites = RBTree::new();
    for entry in entries() {
        match sites.get_mut(&address(entry)) {
            Some((first, verdict)) => *verdict = Result::and(*verdict, entry.check(*first, module)),
            None => {
                let first = (entry, entry.check(entry, module));
                sites.try_create_and_insert(address(entry), first, GFP_KERNEL)?;
            }
        }
    }
    for (entry, verdict) in entries().filter_map(|entry| sites.remove(&address(entry))) {
        // SAFETY: The site has not come up before. If it is a module's, it lasts until the module
        // has gone, and is withdrawn before.
        let declare = |()| unsafe { registry::declare(owner, entry.site(), entry.event_type()?) };
        verdict.and_then(declare).or_else(refused)?;
    }
    Ok(())
}

/// Registers the events of built-in code for good. One that is refused stays off.
#[cfg(not(MODULE))]
pub(crate) fn register_built_in() {
    let complain = |error| {
        pr_err!("cannot register a built-in event: {error:?}\n");
        Ok(())
    };
    let _ = register(modules::built_in_params(), None, complain).or_else(complain);
}

/// Keeps a module's events registered from before its init until after its exit.
pub(crate) struct Watcher;

impl modules::Watcher for Watcher {
    fn coming(module: &Module) -> Result {
        register(module.params(), Some(module), Err).inspect_err(|error| {
            pr_err!(
                "cannot register the events of {}: {error:?}\n",
                module.name()
            );
            registry::withdraw(Owner::of(module), false);
        })
    }

    fn going(module: &Module) {
        if (module.params().iter()).any(|param| Entry::new(param).is_some()) {
            registry::withdraw(Owner::of(module), false);
        }
    }
}

/// Fails the build unless `name` can be an event's.
#[doc(hidden)]
#[track_caller]
pub const fn check_name(name: &str) {
    assert!(
        is_event_name(name),
        "an event's name must be 1 to 127 ASCII letters, digits and characters of \"_:.-\""
    );
}

/// The name of the field that the Rust identifier `ident`, which may be raw, stands for.
#[doc(hidden)]
pub const fn field_name(ident: &'static str) -> &'static str {
    match ident.as_bytes() {
        [b'r', b'#', name @ ..] => match core::str::from_utf8(name) {
            Ok(name) => name,
            Err(_) => ident,
        },
        _ => ident,
    }
}
