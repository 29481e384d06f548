"""A JupyterLab of the tests' own, on loopback."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def jupyterlab(folder, **notebook_settings):
    """Serves the folder. It gives a function from a file's name to its address."""
    settings = folder / "jupyter/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text(json.dumps(notebook_settings))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, token = probe.getsockname()[1], secrets.token_hex()
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    private = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"), str(folder / "jupyter"))
    environment = {**os.environ, **private, "LIB_BOOK_BUILD": "0", "OMP_NUM_THREADS": "1"}
    environment.pop("PYTEST_CURRENT_TEST")  # the checks should speak as they do to a reader
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=environment
    )
    try:
        for _ in range(600):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield lambda name: f"http://127.0.0.1:{port}/lab/tree/{name}?token={token}"
    finally:
        server.terminate()
        server.wait()


def command(page, name):
    page.evaluate("name => jupyterapp.commands.execute(name)", name)


def open_notebook(page, address):
    page.goto(address)
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.isReady")
    page.get_by_text("| Idle").wait_for()
