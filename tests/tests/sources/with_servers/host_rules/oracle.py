"""Whom SSSD's libipa_hbac lets in by sshd, from an LDIF with the server's own memberOf.

It prints a line for each host that is named: the host, and then the users.
"""

import sys
from typing import Any

import pyhbac  # type: ignore

Entry = dict[str, list[str]]


def read(text: str) -> Entry:
    entry: Entry = {}
    for line in text.lower().splitlines():
        name, _, value = line.partition(": ")
        entry.setdefault(name, []).append(value)
    return entry


def names(dns: list[str], container: str) -> list[str]:
    parts = [[part.strip() for part in dn.split(",")] for dn in dns]
    return [it[0].split("=")[1] for it in parts if it[1] == f"cn={container}"]


PARTS = {
    "users": ("user", "users", "groups"),
    "targethosts": ("host", "computers", "hostgroups"),
    "services": ("service", "hbacservices", "hbacservicegroups"),
}


def rule_of(entry: Entry) -> Any:
    rule = pyhbac.HbacRule(entry["cn"][0])
    rule.enabled = entry.get("ipaenabledflag") == ["true"]
    rule.srchosts.category = {pyhbac.HBAC_CATEGORY_ALL}
    for field, (word, single, groups) in PARTS.items():
        part, members = getattr(rule, field), entry.get(f"member{word}", [])
        if entry.get(f"{word}category") == ["all"]:
            part.category = {pyhbac.HBAC_CATEGORY_ALL}
        part.names, part.groups = names(members, single), names(members, groups)
    return rule


with open(sys.argv[1]) as ldif:
    entries = [read(it) for it in ldif.read().strip().split("\n\n")]
rules = [rule_of(it) for it in entries if it.get("accessruletype") == ["allow"]]


def may_log_in(user: str, host: str) -> bool:
    request = pyhbac.HbacRequest()
    asked = [(request.user, user), (request.targethost, host), (request.service, "sshd")]
    for (part, name), (_, single, groups) in zip(asked, PARTS.values()):
        own = [it for it in entries if names(it["dn"], single) == [name]]
        part.name = name
        part.groups = names(own[0].get("memberof", []), groups) if own else []
    return bool(request.evaluate(rules) == pyhbac.HBAC_EVAL_ALLOW)


users = sorted(names([it["dn"][0] for it in entries], "users"))
for host in sys.argv[2:]:
    print(host, *[user for user in users if may_log_in(user, host)])
