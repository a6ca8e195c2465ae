"""Prints what the real Ansible makes of each template in the JSON list on standard input."""

import json
import sys

from ansible import template
from ansible.parsing.dataloader import DataLoader
from ansible.plugins import loader

is_new = hasattr(template, "trust_as_template")
if is_new:
    loader.init_plugin_loader()
    variables = DataLoader().load_from_file("vars.yml", trusted_as_template=True)
else:
    variables = DataLoader().load_from_file("vars.yml")

answers = []
for text in json.load(sys.stdin):
    try:
        templar = template.Templar(loader=DataLoader(), variables={**variables, "ansible_search_path": ["."]})
        result = templar.template(template.trust_as_template(text) if is_new else text)
        answers.append(json.dumps(result, default=str))
    except Exception as error:
        answers.append(f"fails: {error}")
json.dump({"new": is_new, "answers": answers}, sys.stdout)
