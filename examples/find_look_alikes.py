"""Prints, for each mesh in a scene, the one that looks most like it.

blender -b scene.blend --python-exit-code 1 --python find_look_alikes.py
"""

import bpy

for member in bpy.context.scene.objects:
    if member.type == "MESH" and member.data.polygons:
        # The first search describes every mesh, and the others reuse that.
        bpy.ops.shapecore.find_similar(query=member.name, count=1)
        for hit in bpy.context.window_manager.shapecore_result["hits"]:
            print(f"{member.name} looks like {hit['name']} ({hit['similarity']:.0%})")
