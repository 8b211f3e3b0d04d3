"""What training tells the user."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingReport:
    """An error is how far a landmark lands from its true place, when its pose is left out of
    training and it is found by the nearest descriptor. It is measured along the surface, in
    hundredths of the root of the area, and is None if there is no second pose to try it on.
    """

    poses: int
    landmarks: int
    error_before: float | None
    error_after: float | None
    misplaced: tuple[tuple[str, str], ...] = ()  # (pose, landmark), which training left out

    @property
    def warning(self) -> str:
        """A sentence that names the misplaced landmarks, or nothing."""
        by_pose: dict[str, list[str]] = {}
        for pose, name in self.misplaced:
            by_pose.setdefault(pose, []).append(f"'{name}'")
        listed = "; ".join(f"{', '.join(names)} on {pose}" for pose, names in by_pose.items())
        return listed and f"These landmarks look misplaced, and were left out: {listed}."

    def __str__(self) -> str:
        lines = [f"Trained on {self.poses} pose{'s' * (self.poses != 1)}."]
        if self.error_before is not None:
            lines.append(
                f"Error at {self.landmarks} landmarks on a pose left out: "
                f"{self.error_before:.1f} before, {self.error_after:.1f} after."
            )
        return "\n".join([*lines, self.warning]).strip()
