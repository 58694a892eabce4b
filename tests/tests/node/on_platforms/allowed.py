"""Prints, as JSON, the domains that a binary policy allows each "TYPE CLASS PERMISSION" on the
types that are named, and the members of nsswitch_domain. Rules under a boolean count if the key
ends in " at times". It makes one pass, since each query of setools takes seconds."""

import collections
import functools
import json
import sys

import setools

policy = setools.SELinuxPolicy(sys.argv[1])


@functools.cache
def members(name):
    return {str(it) for it in policy.lookup_type_or_attr(name).expand()}


asked = set(sys.argv[2:])
sources = collections.defaultdict(set)
for rule in policy.terules():
    if rule.ruletype != setools.TERuletype.allow:
        continue
    for target in members(str(rule.target)) & asked:
        try:
            rule.conditional
            endings = [" at times"]
        except setools.exception.RuleNotConditional:
            endings = ["", " at times"]
        for permission in rule.perms:
            for ending in endings:
                sources[f"{target} {rule.tclass} {permission}{ending}"].add(str(rule.source))

sources["nsswitch_domain"] = {"nsswitch_domain"}
json.dump({key: sorted(set().union(*map(members, names))) for key, names in sources.items()}, sys.stdout)
