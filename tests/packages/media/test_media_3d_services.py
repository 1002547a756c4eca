"""Models from several views at Tencent Cloud, and rigging at Meshy, against mocks of both."""

import random
import re

import pytest
from node import Node
from packages.media.samples import BLUE, GREEN, RED, ffmpeg, glb, picture
from packages.media.servers import KEY, SECRET_ID, Server

WORKING = {"Response": {"Status": "RUN"}}
STARTED = {"Response": {"JobId": "13"}}


@pytest.fixture(scope="module")
def store():
    """The other host, where the providers put what they made."""
    with Server() as running:
        running.pages = {f"/{faces}.glb?sign=1": glb(faces) for faces in range(1, 6)}
        yield running


@pytest.fixture(scope="module")
def node(running_server):
    config = f"""
        [packages.media]
        generate_3d_url = "{running_server.url}"
        generate_3d_secret_id = "{SECRET_ID}"
        generate_3d_key_env = "MOCK_KEY"
        rig_3d_url = "{running_server.url}"
        rig_3d_key_env = "MOCK_KEY"
    """
    with Node(config, env={"MOCK_KEY": KEY}) as running:
        yield running


@pytest.fixture(scope="module")
def box(node, files, store):
    for name, colour in ("red", RED), ("green", GREEN), ("blue", BLUE):
        (files / f"{name}.png").write_bytes(picture(colour))
    for name, content in ("man", glb(9)), ("fine", glb(380_001)), ("cut", glb()[:-1]):
        (files / f"{name}.glb").write_bytes(content)
    return node.sandbox("--mount", f"{files}:/mnt", "--allow", store.address)


@pytest.fixture
def stored(store):
    """The address of a model with so many faces."""
    return lambda faces: f"{store.url}/{faces}.glb?sign=1"


def saved(box, path):
    return box.exec("cat", path).stdout


def done(url):
    files = [{"Type": "OBJ", "Url": url + ".zip"}, {"Type": "GLB", "Url": url}]
    return {"Response": {"Status": "DONE", "ResultFile3Ds": files}}


def created(name):
    return 202, {"id": name, "status": "PENDING", "output": None}, {}


def task(status="SUCCEEDED", error=None, **output):
    return {"id": "any", "status": status, "task_error": error, "output": output or None}


def rigged(url, **included):
    return task(rigged_character_glb_url=url, basic_animations=included or None)


def test_each_view_is_sent_under_its_name_and_the_model_is_saved(box, server, stored):
    server.replies = [STARTED, {"Response": {"Status": "WAIT"}}, WORKING, done(stored(2))]
    views = {"left": "/mnt/green.png", "right_front": "/mnt/blue.png"}
    result = box.ok(
        "media_generate_3d",
        image="/mnt/red.png",
        extra_views=views,
        face_count=40_000,
        path="a.glb",
    )
    assert result.pop("job_id") and saved(box, "a.glb") == glb(2)
    assert result == {"status": "completed", "path": "/home/user/a.glb", "bytes": 276, "faces": 2}
    order, *questions = server.asked
    pictures = {"front": picture(RED), "left": picture(GREEN), "right_front": picture(BLUE)}
    assert (order["pictures"], order["FaceCount"]) == (pictures, 40_000)
    assert (order["GenerateType"], order["EnablePBR"]) == ("Normal", False)
    assert [each["JobId"] for each in questions] == ["13"] * 3


def test_views_that_tencent_would_refuse_are_converted(box, server, files):
    ffmpeg("-i", files / "red.png", files / "red.webp")
    noise = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "1100x1100", "-i", "-"]
    ffmpeg(*noise, files / "noise.png", stdin=random.Random(1).randbytes(3 * 1100**2))
    for name, start in ("red.webp", b"\x89PNG"), ("noise.png", b"\xff\xd8"):
        server.replies, url = [STARTED, WORKING], f"/mnt/{name}"
        box.ok("media_generate_3d", image=url, extra_views={"back": url}, wait=0)
        assert server.asked[-2]["pictures"]["back"].startswith(start)


def test_a_prompt_goes_as_it_is_and_a_failure_says_why(box, server):
    server.replies = [STARTED, WORKING]
    started = box.ok("media_generate_3d", prompt="Une théière", geometry_only=True, wait=0)
    assert started["status"] == "processing"
    assert [server.asked[0][key] for key in ("Prompt", "GenerateType")] == [
        "Une théière",
        "Geometry",
    ]
    for reply, cause in [
        ({"Response": {"Status": "FAIL", "ErrorMessage": "No object"}}, "no model: No object"),
        ({"Response": {"Error": {"Code": "ResourceInsufficient"}}}, "ResourceInsufficient"),
        ((502, b"Bad gateway", {}), "answered 502"),
    ]:
        server.replies = [reply]
        assert cause in box.error("media_job", job_id=started["job_id"])["message"]


def test_a_model_on_a_host_that_is_not_allowed_is_kept_for_later(box, server, stored):
    server.replies = [STARTED, done(f"{server.url}/elsewhere.glb")]
    message = box.error("media_generate_3d", prompt="A cup")["message"]
    assert f"refused a connection to {server.address}" in message and not server.got
    server.replies = [done(stored(3))]
    assert box.ok("media_job", job_id=re.search(r"job-\w+", message)[0])["faces"] == 3


def test_a_figure_is_rigged_with_a_file_for_each_motion(box, server, stored):
    server.replies = [
        created("rig"),
        task("IN_PROGRESS"),
        rigged(stored(1), walking_glb_url=stored(2), running_glb_url=None),
        (429, {"code": "concurrent_task_limit_reached"}, {}),
        created("running"),
        created("idling"),
        task(animation_glb_url=stored(3)),
        task(animation_glb_url=stored(4)),
    ]
    motions = ["walk", "run", "idle", "walk"]
    result = box.ok(
        "media_rig_3d",
        model_url="/mnt/man.glb",
        animations=motions,
        height_meters=1.8,
        path="é.glb",
    )
    files = {name: f"/home/user/é-{name}.glb" for name in motions}
    assert (result["status"], result["animations"]) == ("completed", files)
    contents = [saved(box, path) for path in (result["path"], *files.values())]
    assert contents == [glb(faces) for faces in (1, 2, 3, 4)] and "message" not in result
    rig, *orders = server.asked
    assert (rig["model_url"], rig["height_meters"]) == (glb(9), 1.8)
    assert {each["rig_task_id"] for each in orders} == {"rig"}
    assert [each["action_id"] for each in orders] == [14, 14, 0]
    assert [path.split("/")[-1] for path in server.got] == ["rig", "rig", "running", "idling"]


def test_a_later_run_orders_no_motion_twice_and_a_failed_one_loses_no_other(box, server, stored):
    rig, poor = rigged(stored(1)), (402, {"message": "No credits"}, {})
    server.replies = [created("rig"), rig, created("bow"), created("die"), poor, task("PENDING")]
    motions = ["bow", "die", "swim"]
    started = box.ok("media_rig_3d", model_url=stored(5), animations=motions, wait=0)
    assert started == {"status": "processing", "job_id": started["job_id"]}
    server.reset()
    failed = task("FAILED", {"message": "Bad knee"})
    server.replies = [rig, poor, task(animation_glb_url=stored(2)), failed]
    result = box.ok("media_job", "--run", "later", job_id=started["job_id"])
    assert [each["action_id"] for each in server.asked] == [569]
    assert list(result["animations"]) == ["bow"]
    assert saved(box, result["animations"]["bow"]) == glb(2)
    assert re.search('"swim".*No credits.*"die".*Bad knee', result["message"])


def test_a_figure_that_cannot_be_rigged_says_why(box, server):
    for replies in (
        [(422, {"code": "model_not_riggable", "message": "It is a chair"}, {})],
        [created("rig"), task("FAILED", {"message": "It is a chair"})],
    ):
        server.replies = replies
        assert "It is a chair" in box.error("media_rig_3d", model_url="/mnt/man.glb")["message"]


def test_a_job_of_another_server_is_not_asked_for_with_this_key(box, server):
    record = '{"version": 1, "uid": "u", "started": 1, "path": "a.glb"}'
    box.ok(
        "compute_write_file", path=".cache/splox/media-jobs/job-000000000000.json", content=record
    )
    assert "does not use now" in box.error("media_job", job_id="job-000000000000")["message"]
    assert not server.got


def test_bad_arguments_reach_no_provider(box, server):
    eleven = "walk run idle jump dance wave sit bow clap cheer talk"
    for tool, arguments, cause in [
        ("generate_3d", {"prompt": "A cup", "extra_views": {"left": "a"}}, "needs `image`"),
        ("generate_3d", {"image": "a", "extra_views": {"front": "a"}}, "no view 'front'"),
        ("generate_3d", {"image": "a", "extra_views": {"top": "/mnt/man.glb"}}, "not a PNG"),
        ("generate_3d", {"prompt": "x" * 1025}, "1,024 characters"),
        ("rig_3d", {"model_url": "a", "animations": ["fly"]}, "no motion 'fly'"),
        ("rig_3d", {"model_url": "a", "animations": eleven.split()}, "at most 10"),
        ("rig_3d", {"model_url": "a", "height_meters": 0}, "height_meters"),
        ("rig_3d", {"model_url": "a", "path": "a.fbx"}, "must end in .glb"),
        ("rig_3d", {"model_url": "/mnt/cut.glb"}, "not a whole GLB"),
        ("rig_3d", {"model_url": "/mnt/fine.glb"}, "380,001 triangles"),
    ]:
        error = box.error(f"media_{tool}", **arguments)
        assert error["kind"] == "invalid_arguments" and cause in error["message"]
    assert not server.asked
