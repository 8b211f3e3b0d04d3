"""The same jobs done with pyFM. Import this only inside a case, since pyFM is optional."""

import numpy as np
from pyFM.functional import FunctionalMapping
from pyFM.mesh import TriMesh
from pyFM.refine import mesh_zoomout_refine

from shapecore import Mesh

# Above this many vertices, refining on a subsample is pyFM's fastest route.
DENSE = 15_000


def pyfm_mesh(mesh: Mesh) -> TriMesh:
    return TriMesh(mesh.vertices.copy(), mesh.triangles.copy(), area_normalize=True)


def pyfm_match(source: Mesh, target: Mesh) -> np.ndarray:
    """Each target vertex's source vertex: WKS, a 20 by 20 map with orientation, ZoomOut to 100."""
    meshes = pyfm_mesh(source), pyfm_mesh(target)
    mapping = FunctionalMapping(*meshes)
    mapping.preprocess(subsample_step=5, k_process=100, k_descr=100)
    mapping.fit(K=(20, 20), w_descr=1, w_lap=1e-2, w_dcomm=1e-1, w_orient=1)
    meshes, chosen = (mapping.mesh1, mapping.mesh2), None
    if len(source.vertices) > DENSE:
        chosen = tuple(mesh.farthest_point_sampling(3000, geodesic=False) for mesh in meshes)
    refined = mesh_zoomout_refine(mapping.FM_12, *meshes, nit=16, step=5, subsample=chosen)
    return mapping.get_p2p(refined)
