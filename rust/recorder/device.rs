// SPDX-License-Identifier: GPL-2.0

//! `/dev/evtrace`: its ioctls control recordings, and what is written to it is a mark.

use crate::{
    plan::{self, Plan},
    recording::NO_REGION,
    refusal::{require, Answer, Refused},
    sys, table,
};
use core::{mem::MaybeUninit, ptr};
use evtrace::{
    descriptor::{self, ChannelFile},
    format::uapi::IOC_TYPE,
};
use evtrace_control::{
    abi::{self, Command, File, Key, Request},
    attribute::Attributes,
};
use kernel::{
    fs::{self, Kiocb},
    ioctl::_IOW,
    iov::IovIterSource,
    miscdevice::{MiscDevice, MiscDeviceRegistration},
    prelude::*,
    str::BStr,
    time::msecs_to_jiffies,
    uaccess::UserSlice,
};

evtrace::declare_event! {
    MARK = "evtrace:mark" (text: &BStr);
}

const LOCKED_DOWN: &str = "the kernel is locked down for confidentiality, which forbids tracing";

fn check_lockdown() -> Answer {
    descriptor::check_lockdown().map_err(|error| Refused(error, LOCKED_DOWN))
}

fn name(attributes: Attributes<'_>) -> Answer<&str> {
    Ok((attributes.text(Key::Name)?).ok_or("the request names no recording")?)
}

fn cpu(attributes: Attributes<'_>) -> Answer<Option<u32>> {
    attributes.number(Key::Cpu)?.map(plan::cpu).transpose()
}

/// The attributes that `command` takes.
fn keys(command: Command) -> &'static [Key] {
    match command {
        Command::Create => Plan::KEYS,
        Command::Start | Command::Stop | Command::Destroy | Command::Rearm => &[Key::Name],
        Command::Clear => &[Key::Name, Key::Cpu],
        Command::Open => &[Key::File, Key::Name, Key::Cpu, Key::Cursor, Key::Alive],
        Command::Wait => &[Key::Name, Key::Timeout],
        Command::Release => &[Key::Name, Key::Saved],
        Command::Discard => &[Key::Trace],
    }
}

/// Returns a descriptor of the file that the request names.
fn open(attributes: Attributes<'_>) -> Answer<u32> {
    let file = attributes.number(Key::File)?.and_then(File::new);
    let file = file.ok_or("the request names no known file")?;
    let (wanted, cpu) = (attributes.text(Key::Name)?, cpu(attributes)?);
    let (cursor, living) = (
        attributes.number(Key::Cursor)?,
        attributes.flag(Key::Alive)?,
    );
    require(
        (wanted.is_none() || !matches!(file, File::Events | File::Symbols | File::Region))
            && (cpu.is_none() || file == File::Cpu)
            && ((cursor.is_none() && !living) || file == File::Threads),
        "an attribute does not belong to this file",
    )?;
    let of_channel = |file| {
        check_lockdown()?;
        descriptor::channel_file(name(attributes)?, file).map_err(|error| match error {
            _ if error == ENOENT => Refused(error, "there is no such recording or channel"),
            _ if error == EBUSY => Refused(error, "another program is consuming the channel"),
            _ => error.into(),
        })
    };
    match file {
        File::Events => Ok(descriptor::events()?),
        File::Symbols => {
            check_lockdown()?;
            Ok(descriptor::symbols()?)
        }
        File::Status => {
            let found = table::select(|r| wanted.is_none_or(|name| r.plan.name() == name))?;
            Ok(descriptor::text(|out| {
                found.iter().try_for_each(|r| r.show(out))
            })?)
        }
        File::Region => {
            check_lockdown()?;
            descriptor::region().map_err(|e| if e == ENODEV { NO_REGION } else { e.into() })
        }
        File::Metadata => of_channel(ChannelFile::Metadata),
        File::Stats => of_channel(ChannelFile::Stats),
        File::Snapshot => of_channel(ChannelFile::Snapshot),
        File::Cpu => of_channel(ChannelFile::Cpu(cpu.ok_or("the request names no CPU")?)),
        File::Triggered => {
            check_lockdown()?;
            Ok(descriptor::snapshot(
                &table::find(name(attributes)?)?.held()?,
            )?)
        }
        File::Threads => {
            check_lockdown()?;
            let recording = table::find(name(attributes)?)?;
            let names = recording.names.as_ref();
            let names = names.ok_or(Refused(
                evtrace::errno::no_data(),
                "the recording has no context",
            ))?;
            Ok(descriptor::text(|out| {
                names.show(out, cursor.unwrap_or(0), living)
            })?)
        }
    }
}

/// An open `/dev/evtrace`. It has a size, so that its address tells it from every other.
pub(crate) struct Client {
    _unique: u8,
}

impl Client {
    fn id(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    fn serve(&self, command: Command, request: &Request) -> Answer<u32> {
        if !sys::is_admin() {
            return Err(Refused(EPERM, "controlling evtrace needs CAP_SYS_ADMIN"));
        }
        if request.size > abi::MAX_REQUEST as u64 {
            return Err(Refused(E2BIG, "a request may have at most 1 MiB"));
        }
        let mut bytes = KVVec::new();
        let address = UserPtr::from_addr(request.attributes as usize);
        UserSlice::new(address, request.size as usize).read_all(&mut bytes, GFP_KERNEL)?;
        let attributes = Attributes::new(&bytes, keys(command))?;

        let recording = || table::find(name(attributes)?);
        match command {
            Command::Open => return open(attributes),
            Command::Create => {
                check_lockdown()?;
                let plan = Plan::new(attributes)?;
                let holder = (!plan.detached).then(|| self.id());
                table::create(plan, holder)?;
            }
            Command::Start => {
                check_lockdown()?;
                recording()?.start()?;
            }
            Command::Stop => recording()?.stop()?,
            Command::Clear => recording()?.clear(cpu(attributes)?)?,
            Command::Destroy => {
                let recording = recording()?;
                table::destroy(|other| ptr::eq(other, &*recording));
            }
            Command::Wait => {
                let timeout = attributes.number(Key::Timeout)?.unwrap_or(u64::MAX);
                recording()?.wait(msecs_to_jiffies(timeout.try_into().unwrap_or(u32::MAX)))?;
            }
            Command::Release => recording()?.release(attributes.flag(Key::Saved)?)?,
            Command::Rearm => recording()?.rearm()?,
            Command::Discard => {
                let trace = attributes.number(Key::Trace)?;
                evtrace::discard_trace(trace.ok_or("the request names no trace")?)?;
            }
        }
        Ok(0)
    }
}

/// Tells user space the reason of a refusal, if it has asked.
fn explain(request: &Request, reason: &str) -> Result {
    if request.message == 0 {
        return Ok(());
    }
    let address = UserPtr::from_addr(request.message as usize);
    let mut to = UserSlice::new(address, abi::MAX_MESSAGE).writer();
    to.write_slice(&reason.as_bytes()[..reason.len().min(abi::MAX_MESSAGE - 1)])?;
    to.write_slice(&[0])
}

#[vtable]
impl MiscDevice for Client {
    type Ptr = KBox<Self>;

    fn open(file: &fs::File, _device: &MiscDeviceRegistration<Self>) -> Result<KBox<Self>> {
        sys::keep_module_for(file)?;
        Ok(KBox::new(Self { _unique: 0 }, GFP_KERNEL)?)
    }

    fn release(client: KBox<Self>, _file: &fs::File) {
        table::destroy(|recording| recording.holder == Some(client.id()));
    }

    fn write_iter(_kiocb: Kiocb<'_, KBox<Self>>, from: &mut IovIterSource<'_>) -> Result<usize> {
        let size = from.len();
        let mut room = [MaybeUninit::uninit(); abi::MAX_MARK + 1];
        let bytes = &*from.copy_from_iter_raw(room.get_mut(..size).ok_or(EMSGSIZE)?);
        if bytes.len() != size {
            return Err(EFAULT);
        }
        let line = bytes.strip_suffix(b"\n").unwrap_or(bytes);
        if line.len() > abi::MAX_MARK {
            return Err(EMSGSIZE);
        }
        let text = line.strip_suffix(b"\r").unwrap_or(line);
        evtrace::log!(MARK, BStr::from_bytes(text));
        Ok(size)
    }

    fn ioctl(client: &Self, _file: &fs::File, code: u32, argument: usize) -> Result<isize> {
        let is_meant = |c: &&Command| code == _IOW::<Request>(IOC_TYPE.into(), **c as u32);
        let command = *Command::ALL.iter().find(is_meant).ok_or(ENOTTY)?;
        let mut from = UserSlice::new(UserPtr::from_addr(argument), size_of::<Request>()).reader();
        let request = Request {
            attributes: from.read()?,
            size: from.read()?,
            message: from.read()?,
        };
        match client.serve(command, &request) {
            Ok(result) => Ok(result as isize),
            Err(Refused(error, reason)) => explain(&request, reason).and(Err(error)),
        }
    }
}
