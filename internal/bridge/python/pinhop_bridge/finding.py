"""Finds modules as Ansible does, and has it pack them with their module_utils."""

from __future__ import annotations

import inspect
import re
from typing import Any

from ansible import constants, release
from ansible.executor.module_common import modify_module
from ansible.plugins import loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.collection_loader._collection_finder import _get_collection_metadata
from ansible.utils.plugin_docs import get_docstring

from . import variables
from .peer import Peer, Request

_folders: list[str] = []


def start() -> None:
    getattr(loader, "init_plugin_loader", lambda: None)()  # which 2.14 does on import


def prepare(request: Request) -> None:
    """Take in the folders of the playbooks and roles that have been loaded so far."""
    for folder in request["folders"][len(_folders) :]:
        _folders.append(folder)
        loader.add_all_plugin_dirs(folder)
    wanted = [folder.rstrip("/") + "/collections" for folder in request["playbook_dirs"]]
    if list(AnsibleCollectionConfig.playbook_paths) != wanted:
        AnsibleCollectionConfig.playbook_paths = request["playbook_dirs"]


def about(_: Peer, __: Request) -> Any:
    return {"version": release.__version__, "pythons": constants.INTERPRETER_PYTHON_FALLBACK}


def _find(request: Request) -> Any:
    collections = [*request["collections"], "ansible.legacy"] if request.get("collections") else None
    return loader.module_loader.find_plugin_with_context(request["name"], ".py", collection_list=collections), collections


def module(_: Peer, request: Request) -> Any:
    """Say what an action means: a module, an action plugin, both, or neither."""
    found, collections = _find(request)
    if not found.resolved:
        found = loader.module_loader.find_plugin_with_context(request["name"], collection_list=collections)
    name = (found.resolved and found.action_plugin) or request["name"]
    action = loader.action_loader.find_plugin_with_context(name, collection_list=collections)
    answer: dict[str, Any] = {}
    if found.resolved:
        answer.update(path=found.plugin_resolved_path, full_name=found.resolved_fqcn)
    if action.resolved:
        kind = loader.action_loader.get(name, class_only=True, collection_list=collections)
        full_name = action.resolved_fqcn if action.plugin_resolved_collection else name
        answer.update(action=full_name, once=bool(getattr(kind, "BYPASS_HOST_LOOP", False)))
    return answer


def group(_: Peer, request: Request) -> Any:
    """Return the full names of the modules in a group of module_defaults."""
    names, groups = [], [request["name"] if request["name"].count(".") > 1 else "ansible.builtin." + request["name"]]
    for full_name in groups:
        collection, _dot, short = full_name.rpartition(".")
        try:
            members = (_get_collection_metadata(collection).get("action_groups") or {}).get(short, [])
        except ValueError:  # the collection is not installed, so no task has a module of it
            continue
        for member in members:
            if isinstance(member, str):
                names.append(member if member.count(".") > 1 else f"{collection}.{member}")
                continue
            more = member.get("metadata", {}).get("extend_group", [])
            for name in [more] if isinstance(more, str) else more:
                if (extended := name if name.count(".") > 1 else f"{collection}.{name}") not in groups:
                    groups.append(extended)
    return names


def options(_: Peer, request: Request) -> Any:
    """Return the documented options of a module, with their aliases."""
    found = _find(request)[0]
    if not found.resolved:
        return []
    documented = get_docstring(found.plugin_resolved_path, loader.fragment_loader, is_module=True)[0].get("options") or {}
    return [name for option, about in documented.items() for name in (option, *about.get("aliases", ()))]


def pack(peer: Peer, request: Request) -> Any:
    """Return, in base64, the zip that Ansible would send for a module."""
    task_vars = {"ansible_python_interpreter": "python3"}  # or it would want to discover one
    given = {"module_name": request["name"], "module_path": request["path"], "module_args": {}, "task_vars": task_vars}
    given.update(templar=variables.templar(peer, request, task_vars), module_compression="ZIP_DEFLATED")
    built = modify_module(**{name: given[name] for name in inspect.signature(modify_module).parameters if name in given})
    wrapper = built[0] if isinstance(built, tuple) else built.b_module_data
    return max(re.findall(rb"UEsDB[A-Za-z0-9+/=]+", wrapper), key=len)  # which is how the signature of a zip reads in base64
