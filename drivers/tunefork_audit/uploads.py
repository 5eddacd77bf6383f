"""Keeps the program from pushing to a hub, and from reporting to a tracker."""

from __future__ import annotations

import io
import re
import sys
from typing import Any

from . import record
from .patching import after_import, around

# The Hub lists a data set's files in answer to a POST.
_READS = re.compile(r"/api/\w+/.*/paths-info/")
_HUB_WRITES = re.compile(r"(create|upload|delete|update|move|super_squash|preupload|merge|comment)_\w+")


def _skip(_: Any, *__: Any, **___: Any) -> None:
    record.changed("uploads and trackers", "nothing was sent")


def _is_held_back(method: str, url: Any) -> bool:
    if method.upper() in ("GET", "HEAD", "OPTIONS", "CONNECT") or _READS.search(str(url)):
        return False
    _skip(None)
    return True


@after_import("huggingface_hub.hf_api")
def _patch_hub(module: Any) -> None:
    for name in filter(_HUB_WRITES.fullmatch, list(vars(module.HfApi))):
        around(module.HfApi, name)(_skip)
    module.HfApi.create_repo = lambda _, repo_id, **__: module.RepoUrl(f"{module.api.endpoint}/{repo_id}")
    for name in filter(_HUB_WRITES.fullmatch, list(vars(module))):
        setattr(module, name, getattr(module.api, name, getattr(module, name)))


@after_import(
    "transformers.utils.hub", "transformers.trainer", "datasets.arrow_dataset", "datasets.dataset_dict"
)
def _patch_pushing(module: Any) -> None:
    for kind in list(vars(module).values()):
        if isinstance(kind, type) and kind.__module__ == module.__name__:
            around(kind, "push_to_hub")(_skip)


@after_import("accelerate.accelerator")
def _patch_trackers(module: Any) -> None:
    @around(module.Accelerator, "__init__")
    def without_trackers(start: Any, *arguments: Any, **options: Any) -> None:
        if options.pop("log_with", None):
            _skip(None)
        start(*arguments, **options)


@after_import("mlflow")
def _patch_mlflow(module: Any) -> None:
    around(module, "set_tracking_uri")(_skip)


# Whatever else would write to a server is told that it has.


@after_import("requests.sessions")
def _patch_requests(module: Any) -> None:
    @around(module.Session, "send")
    def send(really: Any, session: Any, request: Any, **options: Any) -> Any:
        if not _is_held_back(request.method, request.url):
            return really(session, request, **options)
        response = sys.modules["requests"].Response()
        response.status_code, response.raw, response.request = 200, io.BytesIO(b"{}"), request
        return response


@after_import("httpx", "httpx2")
def _patch_httpx(module: Any) -> None:
    @around(module.Client, "send")
    def send(really: Any, client: Any, request: Any, **options: Any) -> Any:
        if _is_held_back(request.method, request.url):
            return module.Response(200, json={}, request=request)
        return really(client, request, **options)

    @around(module.AsyncClient, "send")
    async def send_later(really: Any, client: Any, request: Any, **options: Any) -> Any:
        if _is_held_back(request.method, request.url):
            return module.Response(200, json={}, request=request)
        return await really(client, request, **options)


@after_import("urllib.request")
def _patch_urllib(module: Any) -> None:
    @around(module.AbstractHTTPHandler, "do_open")
    def do_open(really: Any, handler: Any, connection: Any, request: Any, **options: Any) -> Any:
        if not _is_held_back(request.get_method(), request.full_url):
            return really(handler, connection, request, **options)
        response = module.addinfourl(io.BytesIO(b"{}"), module.email.message.Message(), request.full_url, 200)
        response.msg = "OK"
        return response


def _refuse(method: str, url: Any) -> None:
    if _is_held_back(method, url):
        raise ConnectionRefusedError(f"tunefork audit lets no {method} request out")


@after_import("http.client")
def _patch_http(module: Any) -> None:
    @around(module.HTTPConnection, "putrequest")
    def put_request(really: Any, connection: Any, method: str, url: str, *rest: Any, **options: Any) -> None:
        _refuse(method, url)
        really(connection, method, url, *rest, **options)


@after_import("aiohttp.client")
def _patch_aiohttp(module: Any) -> None:
    @around(module.ClientSession, "_request")
    def request(really: Any, session: Any, method: str, url: Any, **options: Any) -> Any:
        _refuse(method, url)
        return really(session, method, url, **options)
