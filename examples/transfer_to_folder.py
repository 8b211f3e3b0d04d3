"""Rigs every mesh file in a folder from one finished character, and exports each as glTF.

blender -b scene.blend --python-exit-code 1 --python transfer_to_folder.py -- SOURCE FOLDER OUTPUT
"""

import sys
from pathlib import Path

import bpy

import shapecore
from shapecore.files.meshes import MESH_SUFFIXES

source, folder, output = sys.argv[sys.argv.index("--") + 1 :]
Path(output).mkdir(parents=True, exist_ok=True)
failures = []

for path in sorted(Path(folder).iterdir()):
    if path.suffix.lower() not in MESH_SUFFIXES:
        continue
    try:
        mesh = shapecore.load_mesh(path)
        data = bpy.data.meshes.new(path.stem)
        data.from_pydata(mesh.vertices.tolist(), [], [face.tolist() for face in mesh.faces])
        target = bpy.data.objects.new(path.stem, data)
        bpy.context.scene.collection.objects.link(target)
        # The source is prepared for the first target only.
        bpy.ops.shapecore.transfer(source=source, target=target.name, bind=True, limit=4)
    except (shapecore.ShapeCoreError, RuntimeError) as problem:
        failures.append(f"{path.name}: {problem}")
        continue
    for member in bpy.context.view_layer.objects:
        member.select_set(member in (target, target.find_armature()))
    bpy.ops.export_scene.gltf(filepath=str(Path(output, f"{path.name}.glb")), use_selection=True)

if failures:
    raise RuntimeError("\n".join(failures))
