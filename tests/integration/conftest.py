"""A real Label Studio on loopback. `make test-label-studio` installs it and runs these tests."""

import json
import os
import secrets
import subprocess
import urllib.request

import pytest
from helpers import until
from serving import free_port

OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}
SUFFIXES = {"JSON": ".json", "JSON_MIN": ".json", "CSV": ".csv"}


class Studio:
    """The server's API. Its users are `first` and `second`, and exports call them 1 and 2."""

    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.tokens = {user: secrets.token_hex(20) for user in ("first", "second")}

    def call(self, path, body=None, user="first"):
        headers = {
            "Authorization": f"Token {self.tokens[user]}",
            "Content-Type": "application/json",
        }
        content = None if body is None else json.dumps(body).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(self.url + path, content, headers)) as response:
            return response.read()

    def is_up(self):
        try:
            return bool(self.call("/health"))
        except OSError:
            return False

    def project(self, controls):
        """A project that shows `$text` above these control tags, whose `toName` is `text`."""
        config = f'<View><Text name="text" value="$text"/>{controls}</View>'
        settings = {"title": "Test", "label_config": config, "maximum_annotations": 2}
        return Project(self, json.loads(self.call("/api/projects/", settings))["id"])


class Project:
    def __init__(self, studio, number):
        self.call, self.path = studio.call, f"/api/projects/{number}"

    def add_tasks(self, tasks):
        """Import what a JSON file of tasks holds. Returns the new tasks' ids, in its order."""
        return json.loads(self.call(f"{self.path}/import?return_task_ids=true", tasks))["task_ids"]

    def annotate(self, task, user, answers, **fields):
        """`answers` gives each control's value, such as `{"topic": {"choices": ["Sport"]}}`."""
        result = [
            {"from_name": name, "to_name": "text", "type": next(iter(value)), "value": value}
            for name, value in answers.items()
        ]
        self.call(f"/api/tasks/{task}/annotations/", {"result": result, **fields}, user)

    def export(self, kind, folder):
        """Save the project as JSON, JSON_MIN or CSV. Returns the file."""
        file = folder / f"{kind}{SUFFIXES[kind]}"
        file.write_bytes(self.call(f"{self.path}/export?exportType={kind}&download_all_tasks=true"))
        return file


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    if not (program := os.environ.get("NOISYAG_LABEL_STUDIO")):
        pytest.skip("NOISYAG_LABEL_STUDIO does not name Label Studio's command")
    folder, port = tmp_path_factory.mktemp("label-studio"), free_port()
    server = Studio(port)

    def command(verb, user, *flags):
        account = ["--username", f"{user}@example.com", "--password", secrets.token_hex(8)]
        token = ["--user-token", server.tokens[user], "--enable-legacy-api-token"]
        return [program, verb, "--data-dir", folder, *account, *token, *flags]

    with (folder / "log.txt").open("w") as log:
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **OFFLINE}
        how = {"env": environment, "cwd": folder, "stdout": log, "stderr": log}
        subprocess.run(command("init", "first", "--quiet"), check=True, **how)
        address = ["--internal-host", "127.0.0.1", "--port", str(port), "--no-browser"]
        process = subprocess.Popen(command("start", "second", *address), **how)
        try:
            until(lambda: process.poll() is not None or server.is_up(), seconds=300)
            assert process.poll() is None, (folder / "log.txt").read_text()
            yield server
        finally:
            process.kill()
            process.wait()
