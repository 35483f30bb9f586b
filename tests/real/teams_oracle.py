"""Gitea's operations, and who is meant to run each under docs/teams.md.

The config there speaks of tools' names. This speaks of methods and routes, and asks toolgate nothing.
"""

import re
from dataclasses import dataclass

REPOSITORY = "/repos/{owner}/{repo}"
OWNER_NAMES = {"owner", "org", "template_owner"}
TEAMS = {"dana": ["payments", "web"], "bot": ["payments"]}
BOT_WRITES = [("POST", f"{REPOSITORY}/issues"), ("POST", f"{REPOSITORY}/issues/{{index}}/comments")]

CLOSED_ROUTES = [
    # Site administration, and what holds or guards a credential.
    r"^/admin/",
    r"/(secrets|keys|gpg_keys|gpg_key_token|tokens|registration-token|oauth2|permissions?|signing-key\.\w+)(/|$)",
    # Copies, access and settings.
    r"/(push_mirrors|teams|branch_protections|tag_protections|hooks|variables)(/|$)",
    # What the callers would share as the service account.
    r"/(notifications|subscriptions?)(/|$)",
    r"^/user/(followers|following|repos|starred|times)(/|$)",
]
"""Nobody may use these, even to read."""

CLOSED_TO_WRITES = [
    # Copies and moves.
    r"/(forks|generate|mirror-sync|push_mirrors-sync|transfer)(/|$)",
    # Commits and merges.
    r"/(contents|diffpatch|merge|merge-upstream|update)(/|$)",
    # Access and settings.
    r"/(collaborators|public_members|rename)(/|$)",
    r"^/orgs/\{org\}(/blocks/.*)?$",
    r"^/repos/\{owner\}/\{repo\}$",
    # What belongs to an account.
    r"/(times|stopwatch)(/|$)",
    # What destroys, though its method is not DELETE.
    r"/(disable|unlink|undismissals)$",
]


@dataclass(frozen=True)
class Operation:
    method: str
    route: str
    tool: str
    parameters: list
    definitions: dict

    @property
    def has_owner(self):
        return any(f"{{{name}}}" in self.route for name in OWNER_NAMES)

    def arguments(self, owner):
        """The least that the spec allows, aimed at this owner's repository `shop`."""
        arguments = {}
        for parameter in self.parameters:
            name = parameter["name"]
            if parameter["in"] == "body":
                arguments["body"] = self.example(name, parameter["schema"], owner)
            elif parameter["in"] == "formData":
                arguments["body"] = {name: "aGk="}
            elif parameter.get("required"):
                arguments[argument_name(name)] = self.example(name, parameter, owner)
        return arguments

    def example(self, name, schema, owner):
        if "$ref" in schema:
            schema = self.definitions[schema["$ref"].split("/")[-1]]
        if "enum" in schema:
            return schema["enum"][0]
        match schema.get("type", "object"):
            case "object":
                # Gitea's spec leaves out of `required` some fields that a call needs.
                wanted = {*schema.get("required", []), "owner", "head", "title"}
                fields = schema.get("properties", {}).items()
                return {key: self.example(key, field, owner) for key, field in fields if key in wanted}
            case "array":
                return [self.example(name, schema["items"], owner)]
            case "integer" | "number":
                return 1
            case "boolean":
                return False
        if name in OWNER_NAMES:
            return owner
        if name in ("repo", "template_repo"):
            return "shop"
        if schema.get("format") == "date-time":
            return "2030-01-31T00:00:00Z"
        return "1"

    def path(self, arguments):
        return "/api/v1" + re.sub(r"\{(.*?)\}", lambda name: str(arguments[argument_name(name[1])]), self.route)


def argument_name(parameter):
    return "body_query" if parameter == "body" else parameter.replace("-", "_")


def operations_of(spec):
    for route, methods in spec["paths"].items():
        for method, operation in methods.items():
            tool = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", operation["operationId"]).lower()
            yield Operation(method.upper(), route, tool, operation.get("parameters", []), spec["definitions"])


def should_reach_gitea(caller, operation, owner):
    if any(re.search(pattern, operation.route) for pattern in CLOSED_ROUTES):
        return False
    if operation.method == "GET":
        return caller in ("rita", "dana")

    if operation.method == "DELETE":
        return False
    if any(re.search(pattern, operation.route) for pattern in CLOSED_TO_WRITES):
        return False
    if operation.route.startswith("/user/") or not operation.has_owner:
        return False
    if owner not in TEAMS.get(caller, []):
        return False
    if caller == "bot":
        return (operation.method, operation.route) in BOT_WRITES
    return True
