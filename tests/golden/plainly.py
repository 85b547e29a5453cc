"""What the plain decoder makes of an archive, in the manifest's terms."""

import io

import h5py

from tests.plain import container, files


def as_array(archive):
    return archive.cubes[0].transpose(container.AXES[archive.description.cubes[0].interleave])


def with_datasets(image, layouts):
    """format-files.md, "HDF5 and netCDF-4": the one step that needs more libraries than the plain decoder has."""
    content = io.BytesIO(image)
    with h5py.File(content, "r+") as file, h5py.File(io.BytesIO(), "w") as scratch:
        for number, layout in enumerate(layouts):
            dataset = file[layout.compressed]
            filtered = scratch.create_dataset_like(str(number), dataset)
            filtered[...] = layout.A.reshape(dataset.shape)
            for place in [dataset.id.get_chunk_info(i).chunk_offset for i in range(dataset.id.get_num_chunks())]:
                mask, chunk = filtered.id.read_direct_chunk(place)
                dataset.id.write_direct_chunk(place, chunk, mask)
    return content.getvalue()


def restored(archive):
    """Each file's content and time, by name."""
    return {
        file.name: (with_datasets(file.content, file.unwritten) if file.unwritten else file.content, file.mtime_ns)
        for file in files.restore(archive)
    }
