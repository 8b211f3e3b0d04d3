"""Dense correspondence, attribute transfer and retrieval for meshes in any pose."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Names load on first use, so that `import shapecore` does not wait for scipy.
_MODULES = {
    "Correspondence": "maps.correspondence",
    "Deformation": "registration.deformation",
    "deformation_from": "registration.from_map",
    "register": "registration.icp",
    "DescriptorModel": "landmarks.model",
    "FacePoint": "maps.face_points",
    "FileError": "errors",
    "GarmentOffsets": "transfer.garments",
    "Index": "retrieval.index",
    "LandmarkError": "errors",
    "Mesh": "surface.mesh",
    "MeshError": "errors",
    "MirrorTransfer": "transfer.symmetrizing",
    "OffsetTransfer": "transfer.offsets",
    "PreparedMesh": "spectral.prepared",
    "RetrievalModel": "retrieval.model",
    "Rig": "rigging.rig",
    "RigError": "errors",
    "ShapeCoreError": "errors",
    "Texture": "transfer.textures.images",
    "TransferError": "errors",
    "VertexColors": "transfer.textures.images",
    "bake_textures": "transfer.textures.baking",
    "build_index": "retrieval.index",
    "fit_rig": "rigging.fitting",
    "load_mesh": "files.meshes",
    "match": "matching.match",
    "prepare": "spectral.prepared",
    "refit": "transfer.refitting",
    "reposed_target": "transfer.shape",
    "save_mesh": "files.meshes",
    "spectrum": "spectral.prepared",
    "symmetry": "matching.symmetry",
    "track": "transfer.tracking",
    "train_descriptors": "landmarks.training",
    "train_retrieval": "retrieval.training",
    "transfer_animation": "transfer.animation",
    "transfer_weights": "transfer.weights",
    "wrapped_source": "transfer.shape",
}
__all__ = [
    "Correspondence",
    "Deformation",
    "DescriptorModel",
    "FacePoint",
    "FileError",
    "GarmentOffsets",
    "Index",
    "LandmarkError",
    "Mesh",
    "MeshError",
    "MirrorTransfer",
    "OffsetTransfer",
    "PreparedMesh",
    "RetrievalModel",
    "Rig",
    "RigError",
    "ShapeCoreError",
    "Texture",
    "TransferError",
    "VertexColors",
    "bake_textures",
    "build_index",
    "deformation_from",
    "fit_rig",
    "load_mesh",
    "match",
    "prepare",
    "refit",
    "register",
    "reposed_target",
    "save_mesh",
    "spectrum",
    "symmetry",
    "track",
    "train_descriptors",
    "train_retrieval",
    "transfer_animation",
    "transfer_weights",
    "wrapped_source",
]

if TYPE_CHECKING:
    from shapecore.errors import (
        FileError,
        LandmarkError,
        MeshError,
        RigError,
        ShapeCoreError,
        TransferError,
    )
    from shapecore.files.meshes import load_mesh, save_mesh
    from shapecore.landmarks.model import DescriptorModel
    from shapecore.landmarks.training import train_descriptors
    from shapecore.maps.correspondence import Correspondence
    from shapecore.maps.face_points import FacePoint
    from shapecore.matching.match import match
    from shapecore.matching.symmetry import symmetry
    from shapecore.registration import Deformation, deformation_from, register
    from shapecore.retrieval.index import Index, build_index
    from shapecore.retrieval.model import RetrievalModel
    from shapecore.retrieval.training import train_retrieval
    from shapecore.rigging.fitting import fit_rig
    from shapecore.rigging.rig import Rig
    from shapecore.spectral.prepared import PreparedMesh, prepare, spectrum
    from shapecore.surface.mesh import Mesh
    from shapecore.transfer.animation import transfer_animation
    from shapecore.transfer.garments import GarmentOffsets
    from shapecore.transfer.offsets import OffsetTransfer
    from shapecore.transfer.refitting import refit
    from shapecore.transfer.shape import reposed_target, wrapped_source
    from shapecore.transfer.symmetrizing import MirrorTransfer
    from shapecore.transfer.textures.baking import bake_textures
    from shapecore.transfer.textures.images import Texture, VertexColors
    from shapecore.transfer.tracking import track
    from shapecore.transfer.weights import transfer_weights
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'shapecore' has no attribute {name!r}")
        return getattr(import_module(f"shapecore.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
