// SPDX-License-Identifier: GPL-2.0

//! The mux that `commands.h` describes, in Rust.

use core::sync::atomic::{AtomicI32, Ordering::Relaxed};
use evtrace::{
    format::{record::Level, schema::Shape},
    Channel, ChannelSet, Counter, Cpu, Deferred, Event, EventType, Field, Mode, Mux, Options,
    Registration, Subscription,
};
use kernel::{
    error::from_result,
    prelude::*,
    sizes::{SZ_16K, SZ_4K, SZ_4M},
    str::CString,
    time::{delay::fsleep, Delta},
};

module! {
    type: Module,
    name: "evtrace_twin_rust",
    description: "The Rust one of two equal muxes for evtrace's selftests",
    license: "GPL",
}

evtrace::declare_event! {
    NESTED = "rust:nested" (depth: u32);
}

const FLIGHT: ChannelSet = ChannelSet::only(0);
const LOG: ChannelSet = ChannelSet::only(1);
const SMALL: ChannelSet = ChannelSet::only(2);

// `enum mode`
const ALWAYS_FLIGHT: i32 = 0;
const ALWAYS_LOG: i32 = 2;
const ASK_FLIGHT: i32 = 3;
const REFUSE: i32 = 4;

// `enum action`
const NOTHING: i32 = 0;
const STOP: i32 = 1;
const START: i32 = 2;
const FREEZE: i32 = 3;
const STORM: i32 = 5;

const RESULT_SIZE: usize = 4000;

#[derive(Default)]
enum Rule {
    #[default]
    Print,
    Count(Option<Field>),
    Load(Option<Field>, ChannelSet),
    Nest(Option<Field>),
}

struct Twin {
    flight: Channel,
    counted: Counter,
    fired_in_nmi: Counter,
    deferred: Deferred,
    armed: AtomicI32,
    mode: AtomicI32,
}

fn print_fields(event: &Event<'_>) {
    let (name, size, dormant) = (event.name(), event.size(), event.ty().is_dormant());
    pr_info!("field {name} size={size} dormant={}\n", u8::from(dormant));
    for (name, field) in event.ty().fields() {
        let (kind, size) = (field.ty().kind as u8, field.ty().size);
        let (shape, count) = match field.ty().shape {
            Shape::Scalar => (0, 1),
            Shape::Array(count) => (1, count),
            Shape::Slice => (2, 0),
        };
        let bytes = event.bytes(field).unwrap_or_default();
        pr_info!(
            "field {name} {kind}/{shape}/{count}x{size} integer={} second={} text={} bytes={} first={}\n",
            event.integer(field).unwrap_or(99),
            event.element(field, 1).unwrap_or(99),
            event.text(field).map_or(-1, |text| text.len() as isize),
            bytes.len(),
            bytes.first().unwrap_or(&0)
        );
    }
}

#[vtable]
impl Mux for Twin {
    type Rule = Rule;

    const WANTS_DORMANT: bool = true;

    fn subscribe(&self, ty: &EventType) -> Result<Subscription<Rule>> {
        Ok(Subscription::Ask(match ty.name() {
            "test:count" => Rule::Count(ty.field("value")),
            "test:fixed" | "test:sized" => match self.mode.load(Relaxed) {
                REFUSE if ty.name() == "test:sized" => return Err(EDOM),
                ALWAYS_FLIGHT => return Ok(Subscription::Always(FLIGHT)),
                ALWAYS_LOG => return Ok(Subscription::Always(LOG)),
                ASK_FLIGHT => Rule::Load(ty.field("level"), FLIGHT),
                _ => Rule::Load(ty.field("level"), LOG),
            },
            "test:types" => Rule::Print,
            "test:routed" | "rust:nested" => Rule::Nest(ty.field("depth")),
            "sched:sched_switch" if ty.is_dormant() => return Ok(Subscription::Always(FLIGHT)),
            _ => return Ok(Subscription::Never),
        }))
    }

    fn route(&self, cpu: &Cpu, event: &Event<'_>, rule: &Rule) -> ChannelSet {
        match rule {
            Rule::Count(_) => {
                self.counted.add(cpu, 1);
                return FLIGHT | SMALL;
            }
            Rule::Load(_, channels) => return *channels,
            Rule::Print => print_fields(event),
            Rule::Nest(field) => {
                let depth = field.and_then(|field| event.integer(field)).unwrap_or(0);
                (0..2).for_each(|_| evtrace::log!(NESTED, depth as u32 + 1));
            }
        }
        FLIGHT
    }

    fn needs_after(&self, rule: &Rule) -> bool {
        matches!(rule, Rule::Count(_) | Rule::Load(..))
    }

    fn after(&self, cpu: &Cpu, event: &Event<'_>, rule: &Rule) {
        let is_trigger = match *rule {
            Rule::Count(Some(value)) => event.integer(value) == Some(5),
            Rule::Load(Some(level), _) => event.integer(level) == Some(3),
            _ => false,
        };
        if self.armed.load(Relaxed) == STORM {
            self.deferred.schedule();
        } else if is_trigger {
            match self.armed.swap(NOTHING, Relaxed) {
                NOTHING => return,
                STOP => self.flight.stop(),
                START => self.flight.start(),
                FREEZE => evtrace::freeze(),
                _ => self.deferred.schedule(),
            }
            let in_nmi = event.context().level() == Level::Nmi;
            self.fired_in_nmi.add(cpu, in_nmi.into());
        }
    }
}

fn create() -> Result<Registration<Twin>> {
    let discard = Options::new(Mode::Discard);
    let small = discard.size(SZ_16K).subbuffer_size(SZ_4K).context(false);
    let channels = [
        Channel::new("rust.flight", &Options::new(Mode::Overwrite))?,
        Channel::new("rust.log", &discard.size(SZ_4M))?,
        Channel::new("rust.small", &small.cpus(&[1]))?,
    ];
    let flight = channels[0].clone();
    let twin = Twin {
        flight: flight.clone(),
        counted: Counter::new()?,
        fired_in_nmi: Counter::new()?,
        deferred: Deferred::new(move || {
            fsleep(Delta::from_millis(300));
            if flight.snapshot().is_ok() && flight.clear(None).is_ok() {
                pr_info!("the deferred work is done\n");
            }
        })?,
        armed: NOTHING.into(),
        mode: ASK_FLIGHT.into(),
    };
    Registration::new(twin, &channels)
}

extern "C" {
    static mut the_twin: *const c_void;
}

struct Module {
    _twin: KBox<Registration<Twin>>,
}

impl kernel::Module for Module {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let twin = KBox::new(create()?, GFP_KERNEL)?;
        // SAFETY: Commands read this only while the module is live.
        unsafe { the_twin = (&raw const *twin).cast() };
        Ok(Self { _twin: twin })
    }
}

/// # Safety
///
/// `verb` and `argument` are C strings.
#[no_mangle]
unsafe extern "C" fn twin_command(
    twin: &Registration<Twin>,
    verb: *const c_char,
    argument: *const c_char,
    number: c_int,
    result: &mut [u8; RESULT_SIZE],
) -> c_int {
    // SAFETY: The caller vouches for them.
    let [verb, argument] = [verb, argument].map(|text| unsafe { CStr::from_char_ptr(text) });
    let mut answer = |bytes: &[u8]| {
        let size = bytes.len().min(RESULT_SIZE);
        result[..size].copy_from_slice(&bytes[..size]);
        Ok(size as c_int)
    };
    let cpu = number as u32;
    from_result(|| {
        match verb.to_str()? {
            "channel" => drop(Channel::new(
                argument.to_str()?,
                &Options::new(Mode::Overwrite),
            )?),
            "mode" => {
                twin.mode.store(number, Relaxed);
                twin.resubscribe()?;
            }
            "arm" => twin.armed.store(number, Relaxed),
            "clear" => twin.flight.clear((number != -1).then_some(cpu))?,
            "snapshot" => {
                let snapshot = twin.flight.snapshot()?;
                let stream = snapshot.streams().find(|(other, _)| *other == cpu);
                return answer(stream.ok_or(ENODEV)?.1);
            }
            "status" => {
                let status = CString::try_from_fmt(fmt!(
                    "counted={} here={} fired_in_nmi={} stopped={} max_payload={}\n",
                    twin.counted.sum(),
                    twin.counted.read(cpu),
                    twin.fired_in_nmi.sum(),
                    u8::from(twin.flight.is_stopped()),
                    twin.channels()[2].max_payload(),
                ))?;
                return answer(status.to_bytes());
            }
            _ => return Err(EINVAL),
        }
        Ok(0)
    })
}
