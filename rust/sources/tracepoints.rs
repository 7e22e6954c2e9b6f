// SPDX-License-Identifier: GPL-2.0

//! The kernel's tracepoints, with the names and fields that ftrace gives them.
//!
//! Each event's schema comes from the running kernel's own description of it. Its probe is the one
//! generated from the kernel's headers if there is one, and otherwise that of the general route.

#![forbid(unsafe_code)]

mod constant;
mod description;
mod labels;
mod print;
mod types;

use crate::{
    selection::Selection,
    sys::{
        call::Call,
        general::{General, Route},
        generated::Generated,
        modules::{Module, Notifier, Watcher},
        probe::Scratch,
        syscalls::{Signature, Syscall, Table},
    },
};
use description::Description;
use evtrace::{
    event::Site,
    format::schema::{Field, Kind, Schema},
    source::{Provider, Source},
};
use kernel::{
    prelude::*,
    str::CString,
    sync::{new_mutex, Arc, Mutex},
};

/// The fields are dropped in order, each before what it uses.
pub(crate) struct Tracepoints {
    _modules: Notifier<Modules>,
    _built_in: BuiltIn,
    _shared: Arc<Shared>,
}

/// What all probes use.
struct Shared {
    selection: Arc<Selection>,
    route: Option<Route>,
    _scratch: Scratch,
}

#[derive(Default)]
struct BuiltIn {
    generated: Provider<Fallible<Generated>>,
    syscalls: Provider<Fallible<Syscall>>,
    general: Provider<Fallible<General>>,
}

impl Tracepoints {
    /// `route` and `scratch` are dropped last, when every probe of a tracepoint is off.
    pub(crate) fn new(
        selection: &Arc<Selection>,
        route: Result<Route>,
        scratch: Scratch,
    ) -> Result<Self> {
        let route = route.inspect_err(|error| {
            pr_warn!("only tracepoints with generated probes are offered: {error:?}\n")
        });
        let shared = Shared {
            selection: selection.clone(),
            route: match route {
                Err(error) if error == ENOMEM => return Err(error),
                route => route.ok(),
            },
            _scratch: scratch,
        };
        let shared = Arc::new(shared, GFP_KERNEL)?;
        let built_in = BuiltIn::new(&shared)
            .inspect_err(|error| pr_err!("cannot list the kernel's tracepoints: {error:?}\n"))?;
        let modules = Modules {
            providers: KBox::pin_init(new_mutex!(KVec::new()), GFP_KERNEL)?,
            shared: shared.clone(),
        };
        Ok(Self {
            _modules: Notifier::new(modules)?,
            _built_in: built_in,
            _shared: shared,
        })
    }
}

impl BuiltIn {
    fn new(shared: &Shared) -> Result<Self> {
        let tables = [Table::new(false)?, Table::new(true)?];
        let mut this = Self::default();
        Call::for_each_built_in(|call| {
            if let Some(signature) = Signature::of(call) {
                let probe = Syscall::new(signature, &tables);
                return description::with_syscall_fields(call, &signature, |fields| {
                    shared.declare(&mut this.syscalls, call, fields, Ok(probe))
                });
            }
            let description = Description::new(call, &|_| None)?;
            let fields = description.fields()?;
            match Generated::find(call, &fields) {
                Some(probe) => shared.declare(&mut this.generated, call, &fields, Ok(probe)),
                None => shared.declare_general(&mut this.general, call, &description),
            }
        })?;
        Ok(this)
    }
}

impl Shared {
    fn declare_general(
        &self,
        provider: &mut Provider<Fallible<General>>,
        call: &Call,
        description: &Description<'_>,
    ) -> Result {
        let Some(route) = &self.route else {
            return Ok(());
        };
        let mut fields = description.fields()?;
        // Only the native probes tell the calls of 32-bit programs apart, which the labels need.
        if call.system() == "raw_syscalls" {
            for field in fields.iter_mut().filter(|field| !field.labels.is_empty()) {
                (field.ty.kind, field.labels) = (Kind::Signed, &[]);
            }
        }
        let probe = route.probe(call, description.members(), &fields);
        self.declare(provider, call, &fields, probe)
    }

    /// Declares an event. One that has no probe or no valid schema is declared as unavailable.
    fn declare<S: Source>(
        &self,
        provider: &mut Provider<Fallible<S>>,
        call: &Call,
        fields: &[Field<'_>],
        probe: Result<S>,
    ) -> Result {
        let name = CString::try_from_fmt(fmt!("{}:{}", call.system(), call.name()))?;
        let mut declare = |fields, probe| {
            let schema = Schema {
                name: name.to_str()?,
                fields,
                format: None,
            };
            let is_dormant = self.selection.is_dormant(schema.name);
            provider.declare(&schema, is_dormant, Fallible(probe))
        };
        match probe.and_then(|probe| declare(fields, Ok(probe))) {
            Err(error) if error != ENOMEM => {
                pr_warn!("{} is unavailable: {error:?}\n", &*name);
                declare(&[], Err(error)).or_else(|e| if e == ENOMEM { Err(e) } else { Ok(()) })
            }
            result => result,
        }
    }
}

/// A probe, or the error that keeps an event from having one.
///
/// An unavailable event is still declared, so that each mux that subscribes to it gets the error.
struct Fallible<S>(Result<S>);

impl<S: Source> Source for Fallible<S> {
    fn switch(&self, site: &Site, on: bool) -> Result {
        (self.0.as_ref()).map_or(Ok(()), |probe| probe.switch(site, on))
    }

    fn get_error(&self) -> Option<Error> {
        (self.0.as_ref()).map_or_else(|error| Some(*error), S::get_error)
    }

    fn quiesce() {
        S::quiesce();
    }
}

/// A module's id, and its events.
type Loaded = (usize, Provider<Fallible<General>>);

/// The events of each module that has any.
struct Modules {
    providers: Pin<KBox<Mutex<KVec<Loaded>>>>,
    shared: Arc<Shared>,
}

impl Modules {
    fn add(&self, module: &Module) -> Result {
        let mut provider = Provider::new();
        module.for_each_call(|call| {
            let description = Description::new(call, &|name| module.constant(name))?;
            self.shared
                .declare_general(&mut provider, call, &description)
        })?;
        Ok(self
            .providers
            .lock()
            .push((module.id(), provider), GFP_KERNEL)?)
    }
}

impl Watcher for Modules {
    fn coming(&self, module: &Module) {
        if let Err(error) = self.add(module) {
            pr_warn!(
                "the events of {} are not offered: {error:?}\n",
                module.name()
            );
        }
    }

    fn going(&self, module: &Module) {
        self.providers.lock().retain(|(id, _)| *id != module.id());
    }
}
