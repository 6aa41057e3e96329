"""Images for a model: scaled down, and kept beside the journal so that no event or log holds their bytes."""

import base64
import io
from functools import lru_cache
from pathlib import Path

from support import files, places
from support.conversation.observations import Image
from support.errors import Failure, explain
from support.setup import install

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")  # for some others, Pillow would start a program
LONGEST_SIDE = 1568  # pixels; services scale anything larger down themselves
LARGEST_PNG = 1_000_000  # bytes; past this it is a photograph, which JPEG holds far better
Reference = dict[str, str]  # `media_type`, and the `path` of the stored bytes


def is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def load(data: bytes, name: str) -> Image:
    """An image file's content, upright, within LONGEST_SIDE, and as PNG or JPEG."""
    install.require("images")
    from PIL import Image as Pillow
    from PIL import ImageFile, ImageOps, UnidentifiedImageError

    ImageFile.LOAD_TRUNCATED_IMAGES = True  # as in a browser, a wrong checksum on a colour profile is no fault
    try:
        picture = ImageOps.exif_transpose(Pillow.open(io.BytesIO(data), formats=FORMATS))
        if picture.mode.startswith("I"):  # 16-bit grey, which a conversion would clip to white
            picture = picture.point(lambda level: level / 256)
        picture = picture.convert("RGBA")
    except UnidentifiedImageError:
        raise Failure(f"{name} cannot be read as an image: it is not PNG, JPEG, GIF, WebP or BMP.") from None
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError) as error:
        raise Failure(f"{name} cannot be read as an image ({explain(error)}).") from error
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.info.clear()
    png, jpeg = io.BytesIO(), io.BytesIO()
    picture.save(png, "PNG")
    if png.tell() <= LARGEST_PNG:
        return Image("image/png", png.getvalue())
    on_white = Pillow.alpha_composite(Pillow.new("RGBA", picture.size, "white"), picture)
    on_white.convert("RGB").save(jpeg, "JPEG", quality=85)
    return Image("image/jpeg", jpeg.getvalue())


def store(folder: Path, image: Image) -> Reference:
    path = places.private(folder) / f"{files.digest(image.data)}.{image.media_type.partition('/')[2]}"
    files.write(path, image.data, 0o600)
    return {"media_type": image.media_type, "path": str(path)}


def for_request(references: list[Reference]) -> list[dict[str, str]]:
    """The images that are still stored, in the form that a message carries them."""
    found = [(each["media_type"], _encoded(each["path"])) for each in references]
    return [{"media_type": media_type, "data": data} for media_type, data in found if data]


@lru_cache(maxsize=32)
def _encoded(path: str) -> str:
    return base64.b64encode(files.read(Path(path)) or b"").decode()
