import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from pictures import disc, tissue
from polypmeter import InputError
from polypmeter.media.masks import from_polygons, read_mask, resize, thumbnail, to_polygons
from polypmeter.media.stills import read_depth_mm, read_image

RGB = tissue()
MASK = disc(RGB.shape, 60, 50, 25)


def rotated(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RGB)).save(path, exif=exif, quality=98)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("turned.JPG", rotated),
        ("cmyk.jpg", lambda path: Image.fromarray(RGB).convert("CMYK").save(path, quality=98)),
        ("alpha.png", lambda path: Image.fromarray(RGB).convert("RGBA").save(path)),
        ("息肉 1.bmp", lambda path: Image.fromarray(RGB).save(path)),
        ("deep.tif", lambda path: tifffile.imwrite(path, RGB.astype(np.uint16) * 257, photometric="rgb")),
        ("grey-tag.tif", lambda path: tifffile.imwrite(path, RGB, photometric="minisblack", planarconfig="contig")),
    ],
)
def test_an_image_reads_as_a_person_sees_it(tmp_path, name, save):
    save(tmp_path / name)
    assert np.abs(read_image(tmp_path / name).astype(int) - RGB).mean() < 2


def palette(path):
    image = Image.fromarray(MASK.astype(np.uint8))
    image.putpalette([0, 0, 0, 128, 0, 0])
    image.save(path)


def red_and_green(path):
    colours = np.where(np.arange(160)[:, None] < 60, (255, 0, 0), (0, 255, 0))
    Image.fromarray((MASK[..., None] * colours).astype(np.uint8)).save(path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("lossy.jpg", lambda path: Image.fromarray(MASK).convert("RGB").save(path, quality=90)),
        ("ones.png", lambda path: Image.fromarray(MASK.astype(np.uint8)).save(path)),
        ("bits.png", lambda path: Image.fromarray(MASK).save(path)),
        ("deep.png", lambda path: Image.fromarray(MASK.astype(np.uint16)).save(path)),
        ("palette.png", palette),
        ("colours.png", red_and_green),
    ],
)
def test_every_kind_of_mask_reads_the_same(tmp_path, name, save):
    save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name), MASK)


def test_jpeg_noise_in_an_empty_mask_is_no_polyp(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 8, MASK.shape, np.uint8)).save(tmp_path / "empty.jpg")
    assert not read_mask(tmp_path / "empty.jpg").any()


@pytest.mark.parametrize(("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"words", "not an image")])
def test_a_bad_image_is_named_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.png: .*{cause}"):
        read_image(tmp_path / "bad.png")


def test_zero_and_saturated_depths_are_unknown(tmp_path):
    Image.fromarray(np.array([[0, 2000, 65535]], np.uint16)).save(tmp_path / "depth.png")
    assert read_depth_mm(tmp_path / "depth.png", 0.01).tolist() == [[0, 20, 0]]


def test_polygons_give_the_mask_back():
    assert np.array_equal(from_polygons(to_polygons(MASK), MASK.shape), MASK)


def test_the_cvc_originals_read_like_their_copies(shared):
    data = shared / "data"
    for image, mask, folder in [
        ("clinicdb-1-image.tif", "clinicdb-1-mask.tif", "CVC-ClinicDB"),
        ("colondb-1.tiff", "colondb-p1.tiff", "CVC-ColonDB"),
    ]:
        copy = read_image(data / folder / "images/1.jpg").astype(int)
        assert np.abs(read_image(data / "awkward" / image) - copy).mean() < 3
        # ClinicDB's copy itself differs from the original file, in 12 of the mask's 17,000 pixels.
        original = read_mask(data / "awkward" / mask)
        assert np.count_nonzero(original ^ read_mask(data / folder / "masks/1.png")) < original.sum() / 1000


@pytest.mark.parametrize("size_px", [(160, 128), (224, 224), (400, 320), (700, 600)])
def test_a_thumbnail_is_nearly_the_average_of_each_area(size_px):
    grain = np.random.default_rng(0).integers(0, 40, (540, 674, 3), np.uint8)
    grainy = resize(tissue(), 674, 540) // 2 + grain
    averaged, picked = (
        resize(grainy, *size_px).astype(int),
        cv2.resize(grainy, size_px, interpolation=cv2.INTER_NEAREST),
    )
    assert np.abs(thumbnail(grainy, *size_px) - averaged).mean() < np.abs(picked - averaged).mean() / 4
