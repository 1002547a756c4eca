"""A web site, and providers that refuse whatever their documentation does not allow."""

import base64
import email
import email.policy
import hashlib
import hmac
import json
import re
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-media-0123456789"
SECRET_ID = "AKIDtest"
RATIOS = {"1:1", "2:3", "3:2", "3:4", "4:3", "9:16", "16:9", "21:9"}
SIZES = {
    "gpt-image-2": None,  # Any, within limits.
    "dall-e-3": {"1024x1024", "1792x1024", "1024x1792"},
}
MAGIC = {"image/jpeg": b"\xff\xd8\xff", "image/png": b"\x89PNG", "audio/flac": b"fLaC"}
MAGIC["model/gltf-binary"] = b"glTF"


class Server(ThreadingHTTPServer):
    """GET serves `pages`. A valid POST is added to `asked`, and gets the next of `replies`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def reset(self):
        self.pages, self.got, self.replies, self.asked = {}, [], [], []

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.got.append(self.path)
        if self.path.startswith(("/status/", "/openapi/v2/tasks/")):
            bearer(self.headers)
            return self.send(self.server.replies.pop(0))
        self.send(self.server.pages.get(self.path, (404, b"", {})))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        check = next(check for route, check in ROUTES.items() if re.fullmatch(route, path))
        try:
            self.server.asked.append({"path": self.path, **check(self.headers, body)})
        except Exception:
            return self.send(failure(400, traceback.format_exc(-1)))
        self.send(self.server.replies.pop(0))

    def send(self, reply):
        status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def failure(status, message, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, {"error": {"message": message}}, named


def candidate(*parts, finish="STOP"):
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}]}


def fields(headers, body, required, optional=()):
    assert headers["Content-Type"] == "application/json"
    given = json.loads(body)
    assert set(required) <= set(given) <= {*required, *optional}, list(given)
    return given


def bearer(headers):
    assert headers["Authorization"] == f"Bearer {KEY}"


def decoded(media_type, data):
    content = base64.b64decode(data, validate=True)
    assert content.startswith(MAGIC[media_type])
    return content


def from_data_url(url):
    return decoded(*re.fullmatch("data:(.+);base64,(.+)", url).groups())


def only_turn(turns, key, readers):
    """The parts of the user's one turn: text as str, and files as bytes."""
    (turn,) = turns
    assert set(turn) == {"role", key} and turn["role"] == "user"
    parts = [readers[(part.get("type"), *sorted(set(part) - {"type"}))](part) for part in turn[key]]
    assert all(parts)
    return parts


def form_parts(headers, body):
    bearer(headers)
    head = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
    form = email.message_from_bytes(head + body, policy=email.policy.HTTP)
    assert form.get_content_type() == "multipart/form-data" and not form.defects
    return [(p.get_param("name", header="Content-Disposition"), p) for p in form.iter_parts()]


def transcriptions(headers, body):
    parts = dict(form_parts(headers, body))
    given = {name: part.get_payload(decode=True) for name, part in parts.items()}
    assert {"file", "model"} <= set(given) <= {"file", "model", "language", "response_format"}
    assert parts["file"].get_filename().endswith(".flac") and given["file"].startswith(b"fLaC")
    assert len(body) <= 25 << 20 and given.get("response_format", b"json") == b"json"
    assert re.fullmatch(b"[a-z]{2}", given.get("language", b"en"))
    return given


def images(headers, body):
    bearer(headers)
    given = fields(headers, body, ["model", "prompt"], ["size", "response_format"])
    check_size(given)
    assert given.get("response_format") == {"dall-e-3": "b64_json"}.get(given["model"])
    return given


def check_size(given):
    size = given.get("size", "1024x1024")
    if SIZES[given["model"]]:
        assert size in SIZES[given["model"]]
    width, height = map(int, size.split("x"))
    assert width % 16 == height % 16 == 0 and max(width, height) <= 3840
    assert 655_360 <= width * height <= 8_294_400


def edits(headers, body):
    given = {"images": []}
    for name, part in form_parts(headers, body):
        content = part.get_payload(decode=True)
        if name in ("image", "image[]"):
            assert part.get_filename() and content.startswith(MAGIC[part.get_content_type()])
            assert name == "image[]" or not given["images"]
            given["images"].append(content)
        else:
            given[name] = content.decode()
    assert {"model", "prompt"} <= set(given) <= {"model", "prompt", "size", "images"}
    assert 1 <= len(given["images"]) <= 16
    check_size(given)
    return given


def chat(headers, body):
    bearer(headers)
    given = fields(headers, body, ["model", "messages"])
    readers = {
        ("text", "text"): lambda part: part["text"],
        ("image_url", "image_url"): lambda part: from_data_url(part["image_url"]["url"]),
    }
    return {**given, "parts": only_turn(given["messages"], "content", readers)}


def responses(headers, body):
    bearer(headers)
    given = fields(headers, body, ["model", "input", "store"])
    assert given["store"] is False
    readers = {
        ("input_text", "text"): lambda part: part["text"],
        ("input_image", "detail", "image_url"): lambda part: from_data_url(part["image_url"]),
    }
    return {**given, "parts": only_turn(given["input"], "content", readers)}


def messages(headers, body):
    assert (headers["x-api-key"], headers["Authorization"]) == (KEY, None)
    assert headers["anthropic-version"] == "2023-06-01" and len(body) <= 32_000_000
    given = fields(headers, body, ["model", "messages", "max_tokens"])

    def image(part):
        assert part["source"].pop("type") == "base64"
        return decoded(**part["source"])

    readers = {("text", "text"): lambda part: part["text"], ("image", "source"): image}
    return {**given, "parts": only_turn(given["messages"], "content", readers)}


def generate_content(headers, body):
    assert (headers["x-goog-api-key"], headers["Authorization"]) == (KEY, None)
    assert len(body) <= 20_000_000
    given = fields(headers, body, ["contents"], ["generationConfig"])
    config = given.get("generationConfig", {})
    assert set(config) <= {"responseModalities", "imageConfig", "seed"}
    assert -(2**31) <= config.get("seed", 0) < 2**31
    assert set(config.get("responseModalities", [])) <= {"TEXT", "IMAGE"}
    frame = {"aspectRatio": "1:1", "imageSize": "1K", **config.get("imageConfig", {})}
    assert len(frame) == 2 and frame["aspectRatio"] in RATIOS
    assert frame["imageSize"] in ("1K", "2K", "4K")
    readers = {
        (None, "fileData"): lambda part: part,
        (None, "fileData", "videoMetadata"): lambda part: part,
        (None, "text"): lambda part: part["text"],
        (None, "inlineData"): lambda p: decoded(
            p["inlineData"]["mimeType"], p["inlineData"]["data"]
        ),
    }
    return {**config, "parts": only_turn(given["contents"], "parts", readers)}


def hunyuan3d(headers, body):
    bearer(headers)
    given = fields(headers, body, ["image"], ["texture", "seed", "face_count"])
    assert 0 <= given.get("seed", 0) < 2**32 and isinstance(given.get("texture", False), bool)
    return {**given, "image": base64.b64decode(given["image"], validate=True)}


def check_signature(headers, body):
    def digest(text):
        return hashlib.sha256(text).hexdigest()

    form = r"TC3-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
    who, scope, names, signature = re.fullmatch(form, headers["Authorization"]).groups()
    moment = headers["X-TC-Timestamp"]
    assert abs(int(moment) - time.time()) < 300 and len(headers.get_all("Host")) == 1
    day = time.strftime("%Y-%m-%d", time.gmtime(int(moment)))
    assert (who, scope, names) == (SECRET_ID, f"{day}/ai3d/tc3_request", "content-type;host")
    signed = "".join(f"{name}:{headers[name]}\n" for name in names.split(";"))
    request = "\n".join(["POST", "/", "", signed, names, digest(body)])
    statement = "\n".join(["TC3-HMAC-SHA256", moment, scope, digest(request.encode())])
    key = b"TC3" + KEY.encode()
    for part in day, "ai3d", "tc3_request":
        key = hmac.new(key, part.encode(), hashlib.sha256).digest()
    assert signature == hmac.new(key, statement.encode(), hashlib.sha256).hexdigest()


def tencent_cloud(headers, body):
    check_signature(headers, body)
    assert (headers["X-TC-Version"], headers["X-TC-Region"]) == ("2025-05-13", "ap-guangzhou")
    if headers["X-TC-Action"] == "QueryHunyuanTo3DProJob":
        return fields(headers, body, ["JobId"])
    assert headers["X-TC-Action"] == "SubmitHunyuanTo3DProJob"
    options = ["Model", "MultiViewImages", "EnablePBR", "FaceCount", "GenerateType"]
    given = fields(headers, body, [], ["Prompt", "ImageBase64", *options])
    assert ("Prompt" in given) != ("ImageBase64" in given) and len(given.get("Prompt", "")) <= 1024
    assert given.get("GenerateType", "Normal") in ("Normal", "Geometry")
    assert 3000 <= given.get("FaceCount", 500_000) <= 1_500_000
    more = {"3.0": [], "3.1": ["top", "bottom", "left_front", "right_front"]}
    known = ["left", "right", "back", *more[given.get("Model", "3.0")]]
    pictures = {}
    if "ImageBase64" in given:
        pictures["front"] = base64.b64decode(given.pop("ImageBase64"), validate=True)
    for view in given.pop("MultiViewImages", []):
        name, content = view.pop("ViewType"), base64.b64decode(view.pop("ViewImageBase64"))
        assert not view and name in known and name not in pictures
        assert content.startswith((MAGIC["image/png"], MAGIC["image/jpeg"]))
        pictures[name] = content
    assert sum(map(len, pictures.values())) <= 6 << 20
    return {**given, "pictures": pictures}


def meshy_rigging(headers, body):
    bearer(headers)
    given = fields(headers, body, ["model_url"], ["height_meters"])
    assert given.get("height_meters", 0) >= 0
    return {**given, "model_url": from_data_url(given["model_url"])}


def meshy_animations(headers, body):
    bearer(headers)
    given = fields(headers, body, ["rig_task_id", "action_id"])
    assert given["action_id"] in range(32768)
    return given


ROUTES = {
    "/": tencent_cloud,
    "/openapi/v2/rigging": meshy_rigging,
    "/openapi/v2/animations": meshy_animations,
    "/v1/audio/transcriptions": transcriptions,
    "/v1/images/generations": images,
    "/v1/images/edits": edits,
    "/v1/chat/completions": chat,
    "/v1/responses": responses,
    "/v1/messages": messages,
    r"/v1beta/models/[\w.-]+:generateContent": generate_content,
    "/send": hunyuan3d,
}
