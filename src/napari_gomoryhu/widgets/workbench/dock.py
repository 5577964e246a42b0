"""The workbench's widgets, and how they are wired to the result that it follows."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtWidgets import (
    QApplication,
    QButtonGroup,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QSizePolicy,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ...measurement.classes import leaf_classes
from ...segmentation import Segmentation
from ..dendrogram import TreePanel
from ..dendrogram.panel import add_action
from ..docks.forms import wrapped
from ..layers.canvas import guard_removals
from ..qt import box
from . import actions, outputs
from .active_result import ActiveResult
from .classes import ClassesPage
from .proofreading import foreign_labels, start_proofreading
from .recover_button import RecoverButton
from .review import ReviewPage
from .session import Session
from .status import Status
from .surfaces import add_surface
from .table import RegionsView
from .tools import HINTS, Tools, leave_text_field

_NO_RESULT = "Segment an image, open a saved result, or select a Labels layer to proofread."
_NO_REGIONS = "No regions were found. You can still paint some."
_SAVING_MS = 500
_UNSAVED = "color: #f5862b"
_STYLE = """
QPushButton { padding: 2px 3px; min-height: 14px; }
QPushButton:checked { background: #f5862b; color: black; }
QTabBar::tab { padding: 1px 4px; }
"""


def open_workbench(viewer: Any) -> "Workbench":
    """Show the workbench, opening its dock if need be."""
    dock, workbench = viewer.window.add_plugin_dock_widget("napari-gomoryhu", "Dendrogram")
    dock.show()
    dock.raise_()
    return workbench


class Workbench(QWidget):
    """The dendrogram, table and classes of the selected result, and the tools that correct it."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self.viewer: Any = inspect.unwrap(napari_viewer)
        self.tools: Tools | None = None
        self.buttons: dict[str, QPushButton] = {}
        self._folder = Path.cwd()
        self.writing = 0
        self._writer = outputs.Writer(self)

        self.tree, self.regions, self.classes = TreePanel(self), RegionsView(), ClassesPage()
        self.dendrogram = self.tree.dendrogram
        self.tabs = QTabWidget()
        self.tabs.setUsesScrollButtons(False)  # or a narrow dock hides the last tab
        self.tabs.addTab(self.tree.page, "Tree")
        self.review = ReviewPage()
        self.tabs.addTab(self.review, "Review")
        self.tabs.addTab(self.regions, "Regions")
        self.tabs.addTab(self.classes, "Classes")
        self.status, self.recover_button = Status(), RecoverButton(self.viewer, self)
        self._lay_out()

        self._writer.wrote.connect(self._wrote)
        self._writer.failed.connect(self._write_failed)
        self.tree.changed.connect(self._changed)
        self.tree.failed.connect(self.status.complain)
        self.tree.menu_opening.connect(self._add_branch_actions)
        self.dendrogram.hovered.connect(self._hover_branch)
        self.dendrogram.clicked.connect(self._click_branch)
        self.classes.chosen.connect(self.buttons["Class"].click)
        self.review.started.connect(self._start_review)
        self.tree.spin.editingFinished.connect(leave_text_field)
        self._saving_timer = QTimer(self)  # a script or another thread may save at any time
        self._saving_timer.timeout.connect(self._show_saving)
        self._saving_timer.start(_SAVING_MS)
        self.recover_button.failed.connect(self.status.complain)
        self.viewer.layers.selection.events.active.connect(self._offer_proofreading)
        self._active = active = ActiveResult(self.viewer, self._follow)
        self.destroyed.connect(lambda: active.stop())
        self._follow(None)
        active.start()
        self._offer_proofreading()

    @property
    def session(self) -> Session | None:
        return self._active.session

    def write(self, output: outputs.Output) -> None:
        """Ask for a name, and write what is on show, suggested classes included."""

        def write(session: Session) -> str:
            if not (path := outputs.ask(self, session, output, self._folder)):
                return ""
            if output.has_classes:
                self.classes.accept()
            self._writer.start(session, output, Path(path))
            self._folder = Path(path).parent
            self._count_writes(1)
            return f"Writing {Path(path).name}. You can go on working."

        self._do(write)

    def proofread(self) -> None:
        """Open the selected Labels layer for review."""
        try:
            job = start_proofreading(self.viewer)
        except ValueError as error:
            self.status.complain(str(error))
            return
        self.status.say("Building the tree around these labels.")
        self.proofread_button.setEnabled(False)
        job.returned.connect(self._open_review)
        job.failed.connect(self.status.complain)
        job.finished.connect(partial(self.proofread_button.setEnabled, True))

    def event(self, event: Any) -> bool:
        # Closing a dock only takes its widget out of the window.
        closed = event.type() == QEvent.Type.ParentChange and self.parent() is None
        if closed or (event.type() == QEvent.Type.Hide and not event.spontaneous()):
            followed = self.session
            self._active.stop()
            if followed:
                self._follow(None)
        elif event.type() == QEvent.Type.Show:
            guard_removals(self.viewer, self)
            self._active.start()
        return super().event(event)

    def _lay_out(self) -> None:
        corner, line = QWidget(), box(QHBoxLayout(), (self.status, 1))
        tools, files = box(QHBoxLayout(), gap=2), box(QHBoxLayout(corner), gap=2)
        offers = box(QHBoxLayout())  # mostly empty, and so of no height
        self._tool_group = QButtonGroup(self)
        for name, hint in HINTS.items():
            button = self._button(tools, name, hint, partial(self._choose, name))
            button.setCheckable(True)
            self._tool_group.addButton(button)

        def add(row: Any, name: str, hint: str, action: Callable[[Session], str]) -> None:
            self._button(row, name, hint, partial(self._do, action))

        add(self.tree.row, "Undo", "Ctrl+Z. Edits and paint share one history.", actions.undo)
        add(self.tree.row, "Redo", "Ctrl+Shift+Z", actions.redo)
        add(line, "Split along cut", "Make the smaller side a new region.", self._split_cut)
        add(line, "Surface", "Show the selection, or else the chosen class, in 3D.", self._surface)
        hint = "Save the result with its K, edits and history, to open later. * means unsaved."
        self._button(files, "Save", hint, partial(self.write, outputs.SAVE))
        self.export_menu = QMenu(self)
        for name, output in outputs.EXPORTS.items():
            add_action(self.export_menu, name, partial(self.write, output))
        add_action(self.export_menu, "Dendrogram picture", self.tree.save_picture)
        hint = "Write what is on show for other programs."
        self._button(files, "Export", hint, lambda: None).setMenu(self.export_menu)
        hint = "Review the selected Labels layer. Every pixel keeps its number until you edit it."
        self._button(offers, "Proofread these labels", hint, self.proofread)
        self.proofread_button = self.buttons.pop("Proofread these labels")  # it needs no result
        offers.addWidget(self.recover_button)
        self.tabs.setCornerWidget(corner)
        rows = (self.tabs, 1), self.tree.controls, tools, line, offers
        box(QVBoxLayout(self), *rows, margins=(6, 2, 6, 2), gap=3)
        self.setStyleSheet(_STYLE)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

    def _button(self, row: Any, name: str, hint: str, call: Callable[[], None]) -> QPushButton:
        button = self.buttons[name] = QPushButton(name)
        button.setToolTip(wrapped(hint))
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Space stays napari's key for panning
        button.clicked.connect(lambda: call())
        row.addWidget(button)
        return button

    def _follow(self, session: Session | None) -> None:
        self.tools = Tools(session, self.classes.current, self.review.answer) if session else None
        self.dendrogram.placeholder = _NO_REGIONS if session else _NO_RESULT
        for button in self.buttons.values():
            button.setEnabled(session is not None)
        self.buttons["Select"].setChecked(True)
        self.buttons["Split along cut"].hide()
        volume = session is not None and set("ZYX") <= set(session.result.scan.geometry.axes)
        self.buttons["Surface"].setVisible(volume)
        for entry in self.export_menu.actions():
            entry.setVisible(volume or entry.text() != "Meshes")
        if session is not None and self.tools is not None:
            self._active.endings.append(self.tools.close)
            self._active.watch(session.layer.events.colormap, self.tree.redraw)
            self.buttons["Min cut"].setEnabled(session.result.tree is not None)
            self.tools.cutter.changed.connect(self.buttons["Split along cut"].setVisible)
            session.said.connect(self.status.say)
            session.complained.connect(self.status.complain)
            session.lit.connect(self.tree.light)
            session.picked.connect(self._show_selection)
        self.tree.follow(*((session.result, session.colours) if session else (None, None)))
        self.review.follow(session)
        self.regions.follow(session)
        self.classes.follow(session)
        self.status.say(HINTS["Select"] if session else "")

    def _wrote(self, text: str) -> None:
        self._count_writes(-1)
        self.status.say(text)

    def _write_failed(self, text: str) -> None:
        self._count_writes(-1)
        self.status.complain(text)

    def _count_writes(self, change: int) -> None:
        self.writing += change
        self._show_saving()

    def _show_saving(self) -> None:
        unsaved = self.session is not None and self.session.edits.unsaved
        text = "Writing" if self.writing else "Save*" if unsaved else "Save"
        if text != self.buttons["Save"].text():
            self.buttons["Save"].setText(text)
            self.buttons["Save"].setStyleSheet(_UNSAVED if text == "Save*" else "")

    def _offer_proofreading(self) -> None:
        with suppress(RuntimeError):  # the viewer may outlive this widget
            self.proofread_button.setVisible(foreign_labels(self.viewer) is not None)

    def _open_review(self, result: Segmentation) -> None:
        self.tabs.setCurrentWidget(self.review)
        if result.notes:
            self.status.say(" ".join(result.notes))
        elif result.scan.geometry.axes == "ZYX" and result.scan.geometry.unit is None:
            self.status.say("Taken as a volume. If it is a time series, name its slider T first.")

    def _start_review(self) -> None:
        if self.session:
            self._take_keys(self.session)

    def _changed(self) -> None:
        self._show_saving()
        if session := self.session:
            session.outdate()
            self.review.outdate()
            self.buttons["Undo"].setEnabled(len(session.edits) > 0)
            self.buttons["Redo"].setEnabled(bool(session.edits.undone))

    def _do(self, action: Callable[[Session], str]) -> None:
        if session := self.session:
            session.attempt(partial(action, session))

    def _choose(self, tool: str) -> None:
        if self.session and self.tools:
            self._take_keys(self.session)
            self.tools.choose(tool)
            self.status.say(HINTS[tool])
            if tool == "Class":
                self.tabs.setCurrentWidget(self.classes)

    def _take_keys(self, session: Session) -> None:
        """napari sends keys to the selected layer, and the mouse to its brush if it has one."""
        leave_text_field()
        self.viewer.layers.selection.active = session.layer
        session.layer.mode = "pan_zoom"

    def _hover_branch(self, run: slice | None) -> None:
        if self.session and (tree := self.dendrogram.tree):
            self.session.hover(run and self.tree.leaves(run), tree.first_cut(run) if run else 0)

    def _click_branch(self, run: slice | None) -> None:
        if session := self.session:
            ids = session.ids_in(self.tree.leaves(run)) if run else []
            adding = QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
            self.viewer.layers.selection.active = session.layer
            if len(ids) == 1 and not adding:
                session.go_to(ids[0])
            session.select(ids + (session.selection if adding else []))

    def _show_selection(self) -> None:
        if self.session:
            self.tree.select(self.session.leaves(self.session.selection))

    def _add_branch_actions(self, menu: QMenu, run: slice) -> None:
        if self.session is None or self.dendrogram.tree is None:
            return
        ids = self.session.ids_in(self.tree.leaves(run))
        cut = self.dendrogram.tree.first_cut(run)
        prune = partial(actions.delete_branch, cut=cut)
        delete = prune if cut else partial(actions.delete, ids=ids)
        add_action(menu, "Delete branch", partial(self._do, delete))
        if len(ids) > 1:
            merge = partial(actions.merge, ids=ids)
            add_action(menu, "Merge branch", partial(self._do, merge))
        menu.addSeparator()

    def _split_cut(self, session: Session) -> str:
        return self.tools.cutter.split() if self.tools else ""

    def _surface(self, session: Session) -> str:
        ids, name = session.selection, self.classes.current()
        if not ids and name in session.edits.classes:
            self.classes.accept()
            code = session.edits.classes.index(name) + 1
            ids = session.ids_in(leaf_classes(session.result.leaves) == code)
        if not ids:
            raise ValueError("Select the regions first, or choose a class that has some.")
        class_map = self.classes.map and self.classes.map.layer
        session.stepper.start(add_surface(session, session.result.copy(), ids, class_map))
        return "Making the surface. Esc cancels."
