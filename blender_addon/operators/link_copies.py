"""Link Copies."""

from functools import partial

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..scene.hits import is_selectable, objects_by_id
from ..scene.objects import select_only
from .base import Report, ShapeCoreOperator
from .describing import collection_named, skipped_report

# Each mesh costs as much as this many corners, and this many are done before a process starts.
MESH_COST, BRIEF_COST = 2_000, 300_000


class SHAPECORE_OT_link_copies(ShapeCoreOperator):
    bl_idname = "shapecore.link_copies"
    bl_label = "Link Copies"
    bl_description = (
        "Let true copies share one mesh, even if their transforms were applied. Their origins may "
        "move, and the scene looks the same"
    )

    collection: StringProperty(
        name="Collection",
        description="Name of the collection to look in. If empty, the whole scene",
        options={"SKIP_SAVE"},
    )
    select_only: BoolProperty(
        name="Only Select",
        description="Select the copies, and link nothing",
        options={"SKIP_SAVE"},
    )

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import find_copies

        from ..scene.copies import children_of, link_copy, read_instances, state_of
        from ..scene.searchable import candidates

        members = candidates(collection_named(context, self.collection).all_objects, False)
        ids = {member.name_full: member.session_uid for member in members}
        instances, skipped = read_instances(members)
        cost = sum(MESH_COST + len(i.shape.mesh.corner_vertices) for i in instances.values())
        is_brief = cost < BRIEF_COST
        copies = yield Job(partial(find_copies, instances), is_brief=is_brief)

        present = objects_by_id(context)
        involved = {*copies, *(copy.original for copy in copies.values())}
        objects = {name: present[ids[name]] for name in involved if ids[name] in present}
        if self._may_wait and not is_brief:
            now = read_instances(objects.values())[0]
            if any(n not in now or state_of(now[n]) != state_of(instances[n]) for n in involved):
                raise ShapeCoreError(
                    "A mesh was edited meanwhile, so nothing was linked. Run it again."
                )
        if self.select_only:
            if shown := [objects[name] for name in copies if is_selectable(objects[name])]:
                select_only(context, *shown)
        else:
            meshes, children = {name: objects[name].data for name in involved}, children_of()
            for name, copy in copies.items():
                link_copy(
                    objects[name], meshes[copy.original], copy.matrix, children[objects[name]]
                )
            context.view_layer.update()
        verb = "Found" if self.select_only else "Linked"
        self.say(f"{verb} {len(copies)} {'copy' if len(copies) == 1 else 'copies'}")
        found = {name: copy.original for name, copy in sorted(copies.items())}
        return {"copies": found, "skipped": skipped_report(self, skipped)}
