"""One task, for one host and one loop item: what the daemon is told of it, and asks about it."""

from __future__ import annotations

import contextlib
import inspect
import os
import re
from collections.abc import Iterator
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.host import Host

from . import keywords, places, settings
from .client import Call, Message
from .layers import TASK, Layers
from .subject import Subject, inert, render

# Beside the route, these say how work runs on a host, and so must be the delegate's too.
_OF_THE_HOST = re.compile(r"ansible_(\w+_interpreter|remote_tmp|shell_executable|become|become_method)")
_OF_BECOME = re.compile(r"ansible_(become|sudo|su|doas|pbrun|pfexec|dzdo|ksu|pmrun|sesu|machinectl)_\w+")


def _play_of(task: Any) -> Any:
    while getattr(task, "_play", None) is None:
        task = task._parent
    return task._play


def _written_name(task: Any) -> str:
    """Return a task's name before it was rendered, since a variable may hold a secret."""
    written = getattr(task, "_ds", None) or {}
    name = str(written.get("name") or task.action)
    return f"{task._role.get_name()} : {name}" if task._role else name


def request(op: str, inventory: Any) -> Message:
    """Return what every request to the daemon has."""
    environment = dict(os.environ)
    if constants.CONFIG_FILE:
        environment["ANSIBLE_CONFIG"] = places.shorten(constants.CONFIG_FILE)
    caller = {
        "dir": os.getcwd(),
        "env": [f"{name}={value}" for name, value in environment.items()],
        "inventories": [places.shorten(source) for source in inventory._sources if source],
    }
    return {
        "op": op,
        "caller": caller,
        "has_inventory": True,
        "fallback_config": settings.FALLBACK_CONFIG,
        "run_id": settings.RUN_ID,
        "part": settings.PART,
    }


class Work:
    def __init__(
        self, host: Any, task: Any, variables: dict[str, Any], templar: Any, password: str | None, delegate: str | None
    ) -> None:
        self.delegate = delegate
        self.play_host: str = host.name
        self.name: str = host.name if delegate is None else delegate
        self._overrides: dict[str, Message] = {}
        self._host, self._task, self._variables, self._templar, self._password = host, task, variables, templar, password
        self._manager = variables["hostvars"]._variable_manager
        self._inventory = self._manager._inventory
        self._play = _play_of(task)
        self._layers = Layers(self._manager, self._play, task)
        self._subjects: dict[str, Subject] = {}
        self._answers: dict[tuple[str, str], Message] = {}
        self._meant: str | None = None

    def undelegated(self) -> Work:
        return Work(self._host, self._task, self._variables, self._templar, self._password, None)

    def override(self, variable: str, value: Any) -> None:
        """Set a variable above all others, for an argument of the task that says how to connect."""
        definition = {"name": variable, "value": str(value), "scope": TASK, "rank": 1 << 20, "source": "the task's arguments"}
        self._overrides[variable] = definition
        self._answers.clear()

    def may_be_container(self) -> bool:
        return "physical_host" in self._subject(self.meant_host()).merged

    @contextlib.contextmanager
    def call(self, op: str, **details: Any) -> Iterator[Call]:
        details = {
            "name": self.name,
            "delegated_by": "" if self.delegate is None else self._host.name,
            "task": _written_name(self._task),
            "source": places.shorten(self._task.get_path() or ""),
            **details,
        }
        counted_as = f"{os.getpid()} {self._task._uuid} {self._host.name}"
        with contextlib.closing(Call({**request(op, self._inventory), **details}, self.answer, counted_as)) as call:
            yield call

    def ask(self, op: str) -> Message:
        with self.call(op) as call:
            return call.finish()

    def delegate_variables(self, with_become: bool) -> dict[str, Any]:
        """Return what Ansible should have for the delegate: the meant host's variables, rendered as that host."""
        subject = self._subject(self.meant_host())
        variables = {**subject.defaults, **subject.merged, "inventory_hostname": self._host.name}
        for name, raw in subject.merged.items():
            if not (isinstance(raw, str) and "{" in raw):
                continue
            if name in settings.VARIABLES or _OF_THE_HOST.fullmatch(name) or (with_become and _OF_BECOME.fullmatch(name)):
                try:
                    value = subject.value(name)
                except AnsibleError:
                    # The daemon reports it if the route needs it. Any other, Ansible tries again and reports.
                    value = None if name in settings.VARIABLES else raw
                if value is None:
                    del variables[name]
                elif value is not raw:
                    variables[name] = inert(value)
        return variables

    def without_reported_become(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Return variables in which no fact says whom to become. Ansible strips only some spellings."""
        for fact in variables.get("ansible_facts", ()):
            name = "ansible_" + str(fact).removeprefix("ansible_")
            if name in variables and _OF_BECOME.fullmatch(name):
                variables = {other: value for other, value in variables.items() if other != name}
                if (value := self._subject(self.meant_host()).value(name)) is not None:
                    variables[name] = inert(value)
        return variables

    def meant_host(self) -> str:
        if self._meant is None:
            self._meant = self.delegate or self._host.name
            if self._meant not in self._inventory.hosts and self._meant not in constants.LOCALHOST:
                # A refusal comes again if the task sends anything, and does not matter if it does not.
                with contextlib.suppress(AnsibleError):
                    self._meant = self.ask("identify")["name"]
        return self._meant

    def answer(self, query: Message) -> Message:
        topic, name = query["topic"], query["text"]
        if (topic, name) not in self._answers:
            answer: Message
            if topic == "has":
                answer = {"has": name in self._inventory.hosts}
            elif topic == "hosts":
                answer = {"hosts": [{"name": h.name, "address": self._address(h)} for h in self._inventory.hosts.values()]}
            else:
                answer = {"vars": self._definitions(name)}
            self._answers[topic, name] = answer
        return self._answers[topic, name]

    def _definitions(self, name: str) -> list[Message]:
        given = keywords.definitions(self._play, self._task, self._password, lambda raw: self._render(self._variables, raw))
        return [*given, *self._subject(name).definitions(), *self._overrides.values()]

    def _render(self, variables: dict[str, Any], raw: Any) -> Any:
        return render(type(self._templar), self._templar._loader, variables, raw)

    def _subject(self, name: str) -> Subject:
        if name not in self._subjects:
            if name == self._host.name:
                host, merged = self._host, self._variables
            else:
                host = self._inventory.get_host(name) or Host(name=name)
                merged = self._merged(host)
            layers, reported = self._layers.of(host), self._layers.reported(host)
            self._subjects[name] = Subject(merged, self._defaults(name), layers, reported, self._host.name, self._templar)
        return self._subjects[name]

    def _defaults(self, name: str) -> dict[str, Any]:
        """Return what Ansible makes up for a delegate that lacks it. Templates and other connection types rely on it."""
        if not self.delegate:
            return {}
        user = self._render(self._variables, self._task.remote_user)
        return {"ansible_host": name, **({"ansible_user": user} if user else {})}

    def _merged(self, host: Any) -> dict[str, Any]:
        """Merge afresh, since Ansible writes defaults of its own into ansible_delegated_vars."""
        get_vars = self._manager.get_vars
        options = {"include_delegate_to": False} if "include_delegate_to" in inspect.signature(get_vars).parameters else {}
        merged = dict(get_vars(play=self._play, host=host, task=self._task, **options))
        for name in ("ansible_loop", self._variables.get("ansible_loop_var"), self._variables.get("ansible_index_var")):
            if name in self._variables:
                merged[name] = self._variables[name]
        return merged

    def _address(self, host: Any) -> str:
        """Return a host's own address, or "" if it has none that can be told."""
        layers = self._layers.listed(host) + self._layers.learned(host)
        for name in ("ansible_ssh_host", "ansible_host"):
            raw = next((layer.values[name] for layer in reversed(layers) if name in layer.values), None)
            try:
                if isinstance(raw, str) and "{" in raw:
                    raw = self._render(self._merged(host), raw)
                if raw is not None:
                    return str(raw)
            except AnsibleError:
                break
        return ""
