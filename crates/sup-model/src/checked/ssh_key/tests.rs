use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::KeyFault::*;
use super::*;

fn key(kind: &str, parts: &[&[u8]]) -> String {
    let strings = [&[kind.as_bytes()], parts].concat();
    let framed = |s: &[u8]| [&u32::try_from(s.len()).unwrap().to_be_bytes(), s].concat();
    let blob: Vec<u8> = strings.into_iter().flat_map(framed).collect();
    format!("{kind} {}", BASE64_STANDARD.encode(blob))
}

fn ed25519(seed: u8) -> String {
    key("ssh-ed25519", &[&[seed; 32]])
}

fn rsa(bytes: usize) -> String {
    let modulus = [vec![0], vec![0xc5; bytes]].concat();
    key("ssh-rsa", &[&[1, 0, 1], &modulus])
}

fn wrapped(text: &str, width: usize, separator: &str) -> String {
    let lines = text.as_bytes().chunks(width);
    Vec::from_iter(lines.map(|it| str::from_utf8(it).unwrap())).join(separator)
}

fn block(key: &str, headers: &str) -> String {
    let body = wrapped(key.split_once(' ').unwrap().1, 64, "\n");
    format!("---- BEGIN SSH2 PUBLIC KEY ----\n{headers}{body}\n---- END SSH2 PUBLIC KEY ----\n")
}

/// Whatever is found must pass on the nodes too.
fn found(value: &str) -> (Vec<String>, Vec<KeyFault>) {
    let all = SshKey::all_in(value);
    let keys = all.iter().flatten().map(|key| {
        assert_eq!(SshKey::new(key.as_str()).as_ref(), Ok(key));
        key.as_str().to_owned()
    });
    let faults = all.iter().filter_map(|it| it.clone().err());
    (keys.collect(), faults.collect())
}

#[track_caller]
fn assert_gives(value: &str, keys: &[&str], faults: &[KeyFault]) {
    let keys = Vec::from_iter(keys.iter().map(|it| it.to_string()));
    assert_eq!(found(value), (keys, faults.to_vec()), "{value}");
}

#[test]
fn options_and_comments_are_kept_byte_for_byte() {
    let key = ed25519(7);
    for line in [
        key.clone(),
        format!("{key}  zoë's\u{a0}key: \"laptop\""),
        format!(r#"from="::1",command="echo \"a AAAA\"",no-pty {key}"#),
        format!("restrict\t{}", rsa(256)),
    ] {
        assert_gives(&format!(" {line}\r\n"), &[&line], &[]);
    }
}

#[test]
fn two_keys_in_one_value_are_two_keys() {
    let (a, b) = (ed25519(1) + " a@x", rsa(256) + " b@y");
    for between in [
        "\n",
        "\r\n",
        "\r",
        "\u{2028}",
        "\n\n# my desk\n  ",
        " ",
        "",
        ", ",
        ";",
        "\\n",
    ] {
        assert_gives(&format!("{a}{between}{b}"), &[&a, &b], &[]);
    }
    for list in [
        format!("\"{a}\"\n\"{b}\""),
        format!("'{a}\n{b}'"),
        format!("[\"{a}\", \"{b}\"]"),
        format!("[\n  '{a}',\n  '{b}'\n]"),
    ] {
        assert_gives(&list, &[&a, &b], &[]);
    }
    let (a, b) = (ed25519(1), ed25519(2));
    assert_gives(&format!("{a},{b}"), &[&a, &b], &[]);
    assert_gives(&format!("{a}\nand\n{b}"), &[&a, &b], &[Malformed]);
    assert_gives(&format!("{a}\nssh-rsa\n{b}"), &[&a, &b], &[Malformed]);
    assert_gives(&format!("{a}\n# {b}"), &[&a], &[]);
}

#[test]
fn a_key_is_the_same_wrapped_quoted_or_in_a_block() {
    for bare in [ed25519(1), rsa(256), rsa(384)] {
        let (line, (label, data)) = (format!("{bare} me@x"), bare.split_once(' ').unwrap());
        for pasted in [
            format!("\u{feff}{line}\0"),
            format!("“{line}”"),
            format!("```\n{line}\n```"),
            line.replace(' ', "\u{a0}"),
            line.replace(' ', "\r\n"),
            format!("{label} {} me@x", wrapped(data, 30, "\u{200b}")),
            format!("{label} {} me@x", wrapped(data, 64, "\r\n ")),
            format!("{label} {} me@x", wrapped(data, 64, " ")),
            block(&bare, "Subject: me\nComment: \"me\\\n@x\"\n").replace('\n', "\r\n"),
            block(&bare, "Comment: me@x\n").replace('\n', " "),
        ] {
            assert_gives(&pasted, &[&line], &[]);
        }
    }
}

#[test]
fn options_stay_with_their_key() {
    let (a, b) = (ed25519(1), ed25519(2));
    let held = format!("from=\"::1\",no-pty {b}");
    for pasted in [
        format!("{a}\n{held}"),
        format!("{a} {held}"),
        format!("{a}\nfrom=\"::1\",no-pty\n\n# desk\n{b}"),
        format!("{a}\nfrom=\"::1\",\nno-pty {b}"),
        format!("{a}\nfrom=\"::1\",no-pty\n{}", block(&b, "")),
    ] {
        assert_gives(&pasted, &[&a, &held], &[]);
    }
    for unsure in [
        format!("no-pty {a} {b}"),
        format!("{a} # was {b}"),
        format!("{a} @revoked {b}"),
    ] {
        assert_gives(&unsure, &[&unsure], &[InComment]);
    }
    for broken in [
        format!("command=\"echo\n{b}\n\" {a}"),
        format!("from=10.0.0.1\n{a}"),
        format!("from = \"::1\"\n{a}"),
        format!("no-pty, restrict {a}"),
        format!("from=“::1” {a}"),
    ] {
        assert_gives(&broken, &[], &[BadOptions]);
    }
    assert_gives(&block(&a, "x-command: /bin/menu\n"), &[], &[UnknownHeader]);
}

#[test]
fn no_line_break_or_blank_frees_a_key_of_its_options() {
    let key = ed25519(1);
    for options in [
        "restrict,command=\"/bin/menu -a\"",
        "from=\"!10.0.0.1,10.*\",no-pty",
        "no-port-forwarding,expiry-time=\"20990101\"",
        "restrict",
    ] {
        let line = format!("{options} {key}");
        for at in 1..line.len() {
            for gap in ["\n", "\n\n", "\u{a0}\r\n"] {
                let pasted = format!("{}{gap}{}", &line[..at], &line[at..]);
                let (keys, faults) = found(&pasted);
                assert!(keys.iter().all(|it| *it == line), "{pasted}: {keys:?}");
                assert!(keys.len() + faults.len() > 0, "{pasted}");
            }
        }
    }
}

#[test]
fn what_sshd_would_refuse_is_dropped_for_its_own_cause() {
    let good = ed25519(7);
    let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
    let mut point = pair.public_key().as_ref().to_vec();
    let ecdsa = |curve: &[u8], point: &[u8]| key("ecdsa-sha2-nistp256", &[curve, point]);
    let (on_curve, of_other_curve) = (ecdsa(b"nistp256", &point), ecdsa(b"nistp384", &point));
    assert_gives(&on_curve, &[&on_curve], &[]);
    point[40] ^= 1;
    let pem = "-----BEGIN PUBLIC KEY-----\nMFkw\nAAAA\n-----END PUBLIC KEY-----";
    for (value, fault) in [
        ("not a key".into(), Malformed),
        (good[..good.len() - 4].to_owned() + " key1", Malformed),
        (good["ssh-ed25519 ".len()..].into(), Malformed),
        (key("ssh-ed25519", &[&[7; 31]]), Malformed),
        (key("ssh-rsa", &[&[1, 0, 1], &[0xc5; 256]]), Malformed),
        (key("ssh-rsa", &[&[1], &[0x45; 256]]), Malformed),
        (ecdsa(b"nistp256", &point), Malformed),
        (of_other_curve, Malformed),
        (good.replace("ssh-ed25519", "ssh-rsa"), WrongLabel),
        (rsa(127), RsaSize),
        (rsa(2049), RsaSize),
        (key("ssh-dss", &[&[1], &[1], &[1], &[1]]), Dsa),
        (key("ssh-rsa-cert-v01@openssh.com", &[&[1]]), Certificate),
        (key("future@example.org", &[&[1]]), UnknownType),
        (format!("{good} \x1b[0m"), NotOneLine),
        (format!("{good} {}", "x".repeat(MAX_BYTES)), TooLong),
        (format!("{good}\n").repeat(20_000), TooLong),
        (pem.into(), OtherFormat),
        (format!("{good} -----BEGIN RSA PRIVATE KEY----- x"), Private),
        ("PuTTY-User-Key-File-3: ssh-rsa".into(), Private),
    ] {
        assert_gives(&value, &[], &[fault]);
    }
}

#[test]
fn a_key_of_an_earlier_publisher_needs_only_its_framing() {
    for line in [
        rsa(64),
        format!("bogus {}", key("new@example.org", &[&[1]])),
    ] {
        assert_eq!(SshKey::new(&line).unwrap().as_str(), line);
    }
    let good = ed25519(7);
    assert_eq!(SshKey::new(&format!("{good}\n{good}")), Err(NotOneLine));
    for line in [&good[..good.len() - 4], &format!("# {good}")] {
        assert_eq!(SshKey::new(line), Err(Malformed), "{line}");
    }
}

#[test]
fn each_key_works_until_its_values_end_and_its_own_comment_cannot_put_that_off() {
    let own = [ed25519(1) + " sup-ends=999", ed25519(2)];
    let (stored, _) = found(&SshKey::ending(&(own.join("\n") + "\n"), 100));
    assert_eq!(stored.len(), 2);
    for (stored, own) in stored.iter().zip(&own) {
        let as_of = |now| SshKey::as_of(stored.as_bytes(), now);
        assert_eq!([as_of(99), as_of(100)], [Some(own.as_bytes()), None]);
    }
}

#[test]
fn any_jumble_gives_only_keys_that_nodes_take() {
    let (key, mut random) = (ed25519(1), fastrand::Rng::with_seed(1));
    let block = block(&key, "Comment: é\n");
    let mut pieces = vec![&key, &key[..30], &key[30..], &block[..45], &block[32..]];
    pieces.extend([" ", "\n", "\"", "\\", ",", "#", "=", "é", "“", "\u{a0}"]);
    pieces.extend([
        "no-pty",
        "from=\"",
        "AAAA",
        "ssh-rsa",
        "-----BEGIN ",
        "-----END ",
    ]);
    for _ in 0..20_000 {
        let value = (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]);
        found(&String::from_iter(value));
    }
}

#[test]
fn an_rsa_key_has_one_fingerprint_however_it_is_written() {
    let modulus = [vec![0, 0], vec![0xc5; 256]].concat();
    let padded = key("rsa-sha2-256", &[&[0, 1, 0, 1], &modulus]);
    let plain = SshKey::fingerprint(&rsa(256));
    assert!(plain.is_some());
    assert_eq!(SshKey::fingerprint(&padded), plain);
}
