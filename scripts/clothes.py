"""A shirt and a skirt for the sample person."""

import bmesh
import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh

# How far each stands off the skin. The shirt hangs over the skirt.
SHIRT_GAP, SKIRT_GAP = 0.024, 0.01
# A point and the outward direction of each opening of the shirt.
HEM, COLLAR, CUFF = (
    ((0, 0, 0.85), (0, 0, -1)),
    ((0, 0, 1.305), (0, -0.3, 1)),
    ((0.38, 0.03, 1.11), (1, 0.1, -0.4)),
)


def shirt(person: Mesh) -> Mesh:
    """A T-shirt: the body swollen, smoothed over its hollows, and cut off."""
    data = bpy.data.meshes.new("shirt")
    normals = geometry.vertex_normals(person.vertices, person.triangles)
    data.from_pydata(
        (person.vertices + SHIRT_GAP * normals).tolist(), [], person.triangles.tolist()
    )
    cloth = bpy.data.objects.new(data.name, data)
    bpy.context.collection.objects.link(cloth)
    cloth.modifiers.new("even", "REMESH").voxel_size = 0.024
    cloth.modifiers.new("smooth", "SMOOTH").iterations = 4
    sewn = bmesh.new()
    sewn.from_object(cloth, bpy.context.evaluated_depsgraph_get())
    for place, outward in (HEM, COLLAR, CUFF, np.multiply(CUFF, (-1, 1, 1)).tolist()):
        whole = [*sewn.verts, *sewn.edges, *sewn.faces]
        bmesh.ops.bisect_plane(sewn, geom=whole, plane_co=place, plane_no=outward, clear_outer=True)
    bmesh.ops.remove_doubles(sewn, verts=list(sewn.verts), dist=0.006)
    sewn.verts.index_update()
    points = np.array([vertex.co for vertex in sewn.verts])
    return Mesh(points, [[vertex.index for vertex in face.verts] for face in sewn.faces])


def skirt(person: Mesh, around: int = 72, down: int = 16) -> Mesh:
    """Close at the waist, and flared and pleated down to the knees."""
    tree = BVHTree.FromPolygons(person.vertices.tolist(), person.triangles.tolist())
    angles = 2 * np.pi * np.arange(around) / around
    outward = np.c_[np.sin(angles), -np.cos(angles), 0 * angles]
    rows, radii = [], np.zeros(around)
    for step, height in enumerate(np.linspace(0.9, 0.46, down + 1)):
        centre, fall = np.array([0, 0, height]), step / down
        hits = [tree.ray_cast(centre + 0.4 * way, -way, 0.4)[3] for way in outward]
        body = np.array([0 if hit is None else 0.4 - hit for hit in hits]) + SKIRT_GAP
        radii = np.maximum(radii + 0.009 * (fall > 0.15), body)
        for _ in range(8):
            radii = np.maximum((np.roll(radii, 1) + np.roll(radii, -1)) / 2, body)
        rows.append(centre + outward * (radii + 0.012 * fall * (1 + np.cos(12 * angles)))[:, None])
    grid = np.arange((down + 1) * around).reshape(-1, around)
    beside = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], grid[1:], beside[1:], beside[:-1]], axis=-1)
    return Mesh(np.concatenate(rows), quads.reshape(-1, 4))
