"""An image on its whole way to the model."""

import base64
import io
import random

import pytest
from harness import DONE, Fault, act
from PIL import Image

from support.conversation import images
from support.errors import Failure


def put_picture(agent, name, size=(40, 30)):
    Image.new("RGB", size, "teal").save(agent.dir / name)
    return agent.dir / name


def pictures(request):
    parts = [part for each in request["messages"] if isinstance(each["content"], list) for part in each["content"]]
    return [part["image_url"]["url"].partition(",")[2] for part in parts if part["type"] == "image_url"]


def test_images_are_scaled_down_and_stay_out_of_every_record(agent):
    attached = put_picture(agent, "wide.jpg", (3136, 100))
    put_picture(agent, "named.png")
    put_picture(agent, "read.webp", (20, 10))
    args = ["--attach", attached, "--json", "--show-prompt"]
    run = agent.run(act("read", path="read.webp"), DONE, task="Compare with @named.png.", args=args)
    sent = pictures(run.requests[1])
    assert [Image.open(io.BytesIO(base64.b64decode(each))).size for each in sent] == [(1568, 50), (40, 30), (20, 10)]
    stored = [path.read_text() for path in (agent.cwd / "thoughts.log", *agent.home.rglob("*.jsonl"))]
    assert len(stored) == 2
    assert not any(each[60:100] in text for each in sent for text in (run.out, run.err, *stored))
    assert pictures(agent.run(DONE, args=["--resume"]).requests[0]) == sent


def test_a_model_that_refuses_images_gets_a_note(agent):
    agent.endpoint.refuse = lambda request: pictures(request) and Fault(400, "This model does not support image input")
    run = agent.run(act("ls"), DONE, args=["--attach", put_picture(agent, "shot.png")])
    assert "cannot see images" in run.told and len(agent.endpoint.refused) == 1


def encoded(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def test_a_photograph_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "CameraMaker"})  # the orientation, and the make
    loaded = images.load(encoded(Image.new("RGB", (40, 30)), "JPEG", exif=exif, icc_profile=b"profile"), "a.jpg")
    sent = Image.open(io.BytesIO(loaded.data))
    assert sent.size == (30, 40) and sent.info == {} and b"CameraMaker" not in loaded.data


def test_a_large_picture_goes_as_jpeg_with_white_where_it_was_clear():
    noise = Image.frombytes("RGBA", (600, 600), random.Random(1).randbytes(4 * 600 * 600))
    noise.paste((0, 0, 0, 0), (0, 0, 64, 64))
    loaded = images.load(encoded(noise, "PNG"), "a.png")
    assert loaded.media_type == "image/jpeg" and Image.open(io.BytesIO(loaded.data)).getpixel((8, 8)) == (255,) * 3


def test_another_format_under_an_images_name_is_not_opened():
    with pytest.raises(Failure, match="not PNG, JPEG"):
        images.load(encoded(Image.new("RGB", (4, 4)), "EPS"), "a.png")


def test_sixteen_bit_grey_keeps_its_shades():
    loaded = images.load(encoded(Image.new("I;16", (4, 4), 0x4000), "PNG"), "scan.png")
    assert Image.open(io.BytesIO(loaded.data)).getpixel((0, 0)) == (64, 64, 64, 255)
