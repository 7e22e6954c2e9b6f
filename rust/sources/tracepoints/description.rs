// SPDX-License-Identifier: GPL-2.0

//! An event's fields, from the kernel's description of it.

use super::{constant::Names, labels::Labels, print::Styles, types::type_of};
use crate::sys::{
    call::{Call, Member},
    syscalls::Signature,
};
use evtrace::format::schema::{Field, Kind, Shape, Type};
use kernel::{prelude::*, str::CString};

fn field<'a>(name: &'a str, labels: &'a Labels<'_>) -> Field<'a> {
    Field {
        name,
        ty: labels.ty(),
        labels: labels.list(),
    }
}

/// The members of a tracepoint's record that have any bytes, and the type and labels of each.
pub(super) struct Description<'a> {
    members: KVec<Member<'a>>,
    labels: KVec<Labels<'a>>,
}

impl<'a> Description<'a> {
    pub(super) fn new(call: &'a Call, names: Names<'_>) -> Result<Self> {
        let styles = Styles::new(call.print_format())?;
        let (mut members, mut labels) = (KVec::new(), KVec::new());
        for member in call.members() {
            let style = styles.of(member.name);
            if let Some(ty) = type_of(&member, style) {
                let found = Labels::new((call.system(), member.name), ty, style, names)?;
                labels.push(found, GFP_KERNEL)?;
                members.push(member, GFP_KERNEL)?;
            }
        }
        Ok(Self { members, labels })
    }

    pub(super) fn members(&self) -> &[Member<'a>] {
        &self.members
    }

    /// A field for each member.
    pub(super) fn fields(&self) -> Result<KVec<Field<'_>>> {
        let mut fields = KVec::with_capacity(self.members.len(), GFP_KERNEL)?;
        for (member, labels) in self.members.iter().zip(&self.labels) {
            fields.push(field(member.name, labels), GFP_KERNEL)?;
        }
        Ok(fields)
    }
}

/// Calls `take` with the fields of the event of one system call.
pub(super) fn with_syscall_fields(
    call: &Call,
    signature: &Signature,
    take: impl FnOnce(&[Field<'_>]) -> Result,
) -> Result {
    let plain = |name, kind, size, shape| Field {
        name,
        ty: Type { kind, size, shape },
        labels: &[],
    };
    let number = plain("__syscall_nr", Kind::Signed, 4, Shape::Scalar);
    if signature.is_exit() {
        return take(&[number, plain("ret", Kind::Signed, 8, Shape::Scalar)]);
    }

    let styles = Styles::new(call.print_format())?;
    let (mut args, mut targets) = (KVec::new(), KVec::new());
    for (index, name) in signature.args().enumerate() {
        let ty = plain(name, Kind::Hex, 8, Shape::Scalar).ty;
        let labels = Labels::new((call.system(), name), ty, styles.of(name), &|_| None)?;
        args.push((name, labels), GFP_KERNEL)?;
        if signature.targets().any(|target| target == index) {
            targets.push(CString::try_from_fmt(fmt!("__{name}_val"))?, GFP_KERNEL)?;
        }
    }

    let mut fields = KVec::new();
    fields.push(number, GFP_KERNEL)?;
    for (name, labels) in &args {
        fields.push(field(name, labels), GFP_KERNEL)?;
    }
    let kind = if signature.targets_are_text() {
        Kind::Text
    } else {
        Kind::Bytes
    };
    for name in &targets {
        fields.push(plain(name.to_str()?, kind, 1, Shape::Slice), GFP_KERNEL)?;
    }
    take(&fields)
}
