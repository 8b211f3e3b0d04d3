"""Learns a character from its animation, matches a target with the model, and saves both.

blender -b scene.blend --python-exit-code 1 --python train_and_match.py -- SOURCE TARGET OUT.blend
"""

import sys
from pathlib import Path

import bpy

source, target, output = sys.argv[sys.argv.index("--") + 1 :]
manager = bpy.context.window_manager

bpy.ops.shapecore.train_descriptors(objects=[{"name": source}], frames=4)
print(f"Learned {source} from {manager.shapecore_result['poses']} poses")

bpy.ops.shapecore.match(source=source, target=target)
(match,) = manager.shapecore_result["matches"]
print(f"{target} is matched" if match["trusted"] else f"Check {target}: {match['reason']}")

bpy.ops.wm.save_as_mainfile(filepath=str(Path(output).absolute()), copy=True)
