"""Holds a command's JSON against what `kernwright metrics` says that the command prints.

helpers.run does this for every document that any test gets, so a key with no row in a field table
fails whichever test meets it.
"""

from collections import defaultdict

PYTHON_TYPES = {
    "integer": (int,),
    "number": (int, float),
    "text": (str,),
    "flag": (bool,),
    "list": (list,),
    "object": (dict,),
}


class FieldTables:
    def __init__(self, metrics):
        self.fields = defaultdict(dict)
        for field in metrics["record_fields"]:
            self.fields[field["record"]][field["name"]] = field
        self.results = defaultdict(list)
        for record in metrics["records"]:
            for command in record["result_of"]:
                self.results[command].append(record["name"])

    def command_of(self, words):
        for command in (" ".join(words[:2]), words[0]):
            if command in self.results:
                return command
        return None

    def faults(self, words, document):
        """What is wrong with `document`, taken as the kind of result that it suits best."""
        command = self.command_of(words)
        if command is None:
            return [f"`{words[0]}` declares no result"]
        own = {key: value for key, value in document.items() if key not in self.fields["Document"]}
        return min(
            (sorted(set(self.in_record(own, record))) for record in self.results[command]), key=len
        )

    def in_record(self, members, record):
        for key, value in members.items():
            field = self.fields[record].get(key)
            if field is None:
                yield f"{record}.{key} has no row"
            elif not field["description"]:
                yield f"{record}.{key} has no description"
            else:
                yield from self.in_value(value, field)

    def in_value(self, value, field):
        name = f"{field['record']}.{field['name']}"
        if value is None:
            if not field["nullable"]:
                yield f"{name} is null, but is not nullable"
            return
        if field["type"] != "any" and type(value) not in PYTHON_TYPES[field["type"]]:
            yield f"{name} is no {field['type']}"
            return
        if field["values"] and isinstance(value, str) and value not in field["values"]:
            yield f"{name} cannot be {value}"
        if not field["holds"]:
            return
        if field["type"] == "list":
            held = value
        elif field["free_keys"]:
            held = value.values()
        else:
            held = [value]
        for members in held:
            yield from self.in_record(members or {}, field["holds"])
