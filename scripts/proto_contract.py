"""The protos with their comments, for the scripts that generate documents from them."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool

ROOT = Path(__file__).resolve().parent.parent
# In reading order. A new file needs no entry here; it goes last.
_FIRST_FILES = ["ledger.proto", "backend.proto", "report.proto", "types.proto"]
_FIELD_NAMES = {
    FileDescriptorProto.MESSAGE_TYPE_FIELD_NUMBER: ("message_type", "field"),
    FileDescriptorProto.ENUM_TYPE_FIELD_NUMBER: ("enum_type", "value"),
    FileDescriptorProto.SERVICE_FIELD_NUMBER: ("service", "method"),
}
_MEMBERS, _ONEOFS = 2, 8


class Contract:
    """Compiled afresh, because the generated stubs carry no comments."""

    def __init__(self) -> None:
        found = sorted(path.name for path in (ROOT / "protos/fleetledger/v1").glob("*.proto"))
        names = [f"fleetledger/v1/{name}" for name in dict.fromkeys(_FIRST_FILES + found)]
        pool = DescriptorPool()
        self._comments: dict[tuple[str, ...], str] = {}
        # The comment at the top of each file.
        self._headers: dict[str, str] = {}
        for file in _compile(names).file:
            pool.Add(file)
            if file.name in names:
                self._read_comments(file)
        files = [pool.FindFileByName(name) for name in names]
        self.services: list[Any] = [s for f in files for s in f.services_by_name.values()]
        self.messages: list[Any] = [m for f in files for m in f.message_types_by_name.values()]
        self.enums: list[Any] = [e for f in files for e in f.enum_types_by_name.values()]

    def comment(self, *names: str) -> str:
        """Of a service, message or enum, or of one of its members, with paragraphs unwrapped."""
        paragraphs = self._comments.get(names, "").split("\n\n")
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs).strip()

    def field_comment(self, field: Any) -> str:
        message, oneof = field.containing_type.name, field.containing_oneof
        parts = [self.comment(message, field.name)]
        if oneof is not None and len(oneof.fields) > 1:
            others = ", ".join(f"`{f.json_name}`" for f in oneof.fields if f is not field)
            parts += [f"Excludes {others}.", self.comment(message, oneof.name)]
        return " ".join(filter(None, parts))

    def introduction(self, stem: str) -> str:
        """What a file's header says between its title and its table."""
        return " ".join(" ".join(self._headers[stem].split("\n\n")[1:-1]).split())

    def rules(self, stem: str = "types") -> list[tuple[str, str]]:
        """The table that ends a file's header, as topics and their text."""
        rules: list[tuple[str, str]] = []
        for line in self._headers[stem].split("\n\n")[-1].splitlines():
            if line.startswith("  "):
                topic, text = rules.pop()
                rules.append((topic, f"{text} {line.strip()}"))
            else:
                topic, text = line.split(maxsplit=1)
                rules.append((topic, text))
        return rules

    def reasons(self) -> list[tuple[str, int, grpc.StatusCode, str]]:
        """Each reason's name, number, status code and meaning."""
        reasons = []
        for value in next(e for e in self.enums if e.name == "Reason").values[1:]:
            code, meaning = self.comment("Reason", value.name).split(": ", 1)
            name = value.name.removeprefix("REASON_")
            meaning = meaning[0].upper() + meaning[1:]
            reasons.append((name, value.number, grpc.StatusCode[code], meaning))
        return reasons

    def _read_comments(self, file: FileDescriptorProto) -> None:
        for location in file.source_code_info.location:
            path, text = list(location.path), location.leading_comments
            if path == [FileDescriptorProto.SYNTAX_FIELD_NUMBER] and text:
                self._headers[Path(file.name).stem] = text
            elif text and path[0] in _FIELD_NAMES:
                kind, members = _FIELD_NAMES[path[0]]
                parent = getattr(file, kind)[path[1]]
                if len(path) == 2:
                    self._comments[parent.name,] = text
                elif len(path) == 4 and path[2] in (_MEMBERS, _ONEOFS):
                    group = getattr(parent, members if path[2] == _MEMBERS else "oneof_decl")
                    self._comments[parent.name, group[path[3]].name] = text


def _compile(names: list[str]) -> FileDescriptorSet:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "descriptors")
        flags = ["-Iprotos", "--include_imports", "--include_source_info", f"-o{output}"]
        command = [sys.executable, "-m", "grpc_tools.protoc", *flags, *names]
        subprocess.run(command, cwd=ROOT, check=True)
        return FileDescriptorSet.FromString(output.read_bytes())


def map_value(field: Any) -> Any:
    """The field that describes a map's values, or None if this is no map."""
    entry = field.message_type
    return entry.fields_by_name["value"] if entry and entry.GetOptions().map_entry else None


def write_or_check(target: str, render: Callable[[Contract], str]) -> None:
    parser = argparse.ArgumentParser(description=f"Generates {target} from the protos.")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if stale")
    check = parser.parse_args().check
    path, text = ROOT / target, render(Contract())
    if not check:
        path.write_text(text, encoding="utf-8")
    elif not path.exists() or path.read_text(encoding="utf-8") != text:
        sys.exit(f"{target} is stale: run python scripts/{parser.prog}")
