//! What decides who gets in, and where an import may go. Nothing here connects to anything.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::address::is_allowed;
use crate::seal::Seal;

/// The standard library's predicates are the second opinion.
pub(super) fn address(input: &[u8]) {
    let Some(octets) = input.first_chunk::<16>() else { return };
    let v6 = Ipv6Addr::from(*octets);
    let v4 = Ipv4Addr::from_bits(v6.to_bits() as u32);
    let allowed = |address: IpAddr| is_allowed(address, &[]);

    let is_local = v4.is_private() || v4.is_loopback() || v4.is_link_local() || v4.is_unspecified();
    let is_special = is_local || v4.is_broadcast() || v4.is_multicast() || v4.is_documentation();
    assert!(!(is_special && allowed(v4.into())), "{v4} is not public");
    assert!(allowed(v4.into()) || !(11..100).contains(&v4.octets()[0]), "{v4} is public");
    let is_local = v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local();
    assert!(!((is_local || v6.is_unspecified() || v6.is_multicast()) && allowed(v6.into())), "{v6}");
    assert!(allowed(v6.into()) || !(0x2400..0x2d00).contains(&v6.segments()[0]), "{v6} is public");

    let bits = u128::from(v4.to_bits());
    let (mapped, nat64) = (v4.to_ipv6_mapped(), Ipv6Addr::from_bits(0x64_ff9b << 96 | bits));
    for spelling in [IpAddr::from(v4), mapped.into(), nat64.into()] {
        assert_eq!(allowed(spelling), allowed(v4.into()), "{spelling}");
        assert!(is_allowed(spelling, &[IpAddr::from(v4).into()]));
        let neighbour = IpAddr::from(Ipv4Addr::from_bits(v4.to_bits() ^ 1));
        assert_eq!(is_allowed(spelling, &[neighbour.into()]), allowed(v4.into()));
    }
    let (six_to_four, teredo) = (0x2002 << 112 | bits << 80, 0x2001 << 112 | bits);
    for tunnel in [six_to_four, teredo, bits] {
        assert!(!allowed(Ipv6Addr::from_bits(tunnel).into()));
    }
}

pub(super) fn seal(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (claims, purpose) = text.split_once('\n').unwrap_or((&text, ""));
    let seal = Seal([7; 32]);
    let open = |sealed: &str, purpose: &str| seal.open::<String>(sealed, purpose);
    assert_eq!(open(claims, purpose), None, "a forgery");

    let sealed = seal.close(&claims, purpose).unwrap();
    assert_eq!(open(&sealed, purpose).as_deref(), Some(claims));
    assert_eq!(open(&sealed, claims).is_some(), claims == purpose);
    assert_eq!(Seal([8; 32]).open::<String>(&sealed, purpose), None);
    if let Some((moved, rest)) = purpose.split_once('.') {
        assert_eq!(open(&sealed.replacen('.', &format!(".{moved}."), 1), rest), None);
    }
    if let [at, replacement, ..] = input {
        let mut changed = sealed.clone().into_bytes();
        changed[usize::from(*at) % sealed.len()] = *replacement;
        // The signature is hexadecimal, in either letter case.
        let opened = open(&String::from_utf8_lossy(&changed), purpose);
        assert!(opened.is_none_or(|it| it == claims && changed.eq_ignore_ascii_case(sealed.as_bytes())));
    }
}
