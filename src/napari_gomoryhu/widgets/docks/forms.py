"""Forms made from settings models, and the choice of a layer."""

import re
from collections.abc import Callable, Iterable
from html import escape
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin

from magicgui.widgets import CheckBox, ComboBox, Container, LineEdit, Widget
from napari.components import ViewerModel
from napari.layers import Layer
from pydantic.fields import FieldInfo
from qtpy.QtCore import QEvent, QObject, QSize
from qtpy.QtWidgets import (
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QScrollBar,
    QSizePolicy,
    QWidget,
)
from superqt import QCollapsible

from ...settings.base import BaseSettings, alternatives

ALERT = "#e8693c"
"""A colour that is legible on both themes."""

_AUTO = "auto"
_HEADING = "text-align: left; border: none; background: none; padding: 3px 0"
_ROWS = "gomoryhu_rows"
_Settings = TypeVar("_Settings", bound=BaseSettings)


class SettingsForm(Generic[_Settings]):
    """One magicgui widget per field of a settings model, to be laid out in any groups.

    Numbers are typed as text, because a spin box rounds them and has no way to say "auto".
    """

    def __init__(self, model: type[_Settings]) -> None:
        self.model = model
        self.fields = {name: _editor(name, field) for name, field in model.model_fields.items()}
        self.hidden: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def without(self, *names: str) -> list[Widget]:
        return [editor for name, editor in self.fields.items() if name not in names]

    def choose_from(self, name: str, entries: Callable[[], list[tuple[str, Any]]]) -> None:
        """Offer a field as a list of these texts and values. Call it before laying the form out."""
        self.fields[name] = _choice(name, self.model.model_fields[name], entries)

    def show_only(self, used: Callable[[str], bool]) -> None:
        """Hide the other fields. They keep their text, but count as empty."""
        before, self.hidden = self.hidden, {name for name in self.fields if not used(name)}
        for name in before ^ self.hidden:
            self.fields[name].visible = name in before

    def settings(self) -> _Settings:
        """Validate what the form holds. An empty field takes its default."""
        values = {}
        for name, editor in self.fields.items():
            value = editor.value
            if isinstance(editor, LineEdit):
                value = value.strip().lower().removeprefix(_AUTO) or None
                if value and _takes_many(self.model.model_fields[name]):
                    value = value.replace(",", " ").split()
            if value is not None and name not in self.hidden:
                values[name] = value
        try:
            return self.model.of(**values)
        except ValueError as error:
            titles = {name: field.title for name, field in self.model.model_fields.items()}
            message = re.sub(r"\w+(?=:)", lambda word: titles.get(word[0]) or word[0], str(error))
            raise ValueError(message) from None

    def show_estimates(self, used: BaseSettings | None) -> None:
        """Show, in each field left on "auto", the value that a run settled on."""
        for name, editor in self.fields.items():
            if self.model.model_fields[name].default is None:
                estimate = getattr(used, name, None)
                known = estimate is not None and editor.value in (None, "")
                text = f"{_AUTO} ({_text(estimate)})" if known else _AUTO
                if isinstance(editor, LineEdit):
                    editor.native.setPlaceholderText(text)
                else:
                    editor.native.setItemText(0, text)


class Choice(ComboBox):
    """A drop-down list that keeps its value while its entries change, and never widens a dock.

    `entries` returns pairs of a text and a value.
    """

    def __init__(self, entries: Callable[[], list[tuple[str, Any]]], **options: Any) -> None:
        super().__init__(choices=lambda _: entries(), **options)
        self.native.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.native.setMinimumContentsLength(4)

    def reset_choices(self, *_: Any) -> None:
        before = self.value
        with self.changed.blocked():
            super().reset_choices()
            if before in self.choices:
                self.value = before
        if self.value != before:
            self.changed.emit(self.value)


class _LayerChoice(Choice):
    def leave_hidden_layer(self, event: Any) -> None:
        """Of a file's several series, the one on show is added last. The user means that one."""
        opened = event.value
        if (
            opened.source.path
            and opened.visible
            and opened in self.choices
            and not self.value.visible
        ):
            self.value = opened


class Fold(QCollapsible):
    """Rows under a heading, which names those that are no longer as they began."""

    def __init__(self, title: str, content: Container) -> None:
        super().__init__()
        self.title, self.rows = title, content
        self._defaults: dict[Any, Any] = {}
        self.toggleButton().setIconSize(QSize(0, 0))  # its arrows are black on the dark theme
        self.toggleButton().setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setDuration(0)
        layout: Any = self.layout()
        layout.setSpacing(0)
        layout.setContentsMargins(0, 0, 0, 0)
        self.addWidget(content.native)
        self.toggled.connect(self.mark)
        self.mark()

    def changed(self) -> list[str]:
        """List the labels of the rows that are in use and not on their defaults."""
        return [
            editor.label
            for editor, default in self._defaults.items()
            if editor.value != default and not editor.native.isHidden()
        ]

    def mark(self) -> None:
        for editor in self.rows:
            if editor not in self._defaults and hasattr(editor, "value"):
                self._defaults[editor] = editor.value
                editor.changed.connect(self.mark)
        names, heading = ", ".join(self.changed()), self.toggleButton()
        heading.setText(f"{'▾' if self.isExpanded() else '▸'} {self.title}{names and ': '}{names}")
        heading.setToolTip(names and f"Changed: {names}")
        heading.setStyleSheet(_HEADING + f"; color: {ALERT}" * bool(names))

    def showEvent(self, event: Any) -> None:
        self.mark()  # rows may have been added since


def layer_choice(
    viewer: ViewerModel,
    kinds: type[Layer] | tuple[type[Layer], ...],
    label: str,
    tooltip: str,
    *,
    optional: bool | str = False,
) -> Choice:
    """List the viewer's layers of some kinds, as they come, go and are renamed.

    An `optional` choice starts on no layer. Give a text to call that something other than none.
    """
    nothing = optional if isinstance(optional, str) else "(none)"

    def entries() -> list[tuple[str, Any]]:
        layers = [(layer.name, layer) for layer in viewer.layers if isinstance(layer, kinds)]
        return [(nothing, None), *layers] if optional else layers

    choice = _LayerChoice(entries, label=label, tooltip=wrapped(tooltip))
    events = viewer.layers.events
    for event in (events.inserted, events.removed, events.renamed):
        event.connect(choice.reset_choices)
    if not optional:
        events.inserted.connect(choice.leave_hidden_layer, position="last")
        if isinstance(viewer.layers.selection.active, kinds):
            choice.value = viewer.layers.selection.active
    return choice


def rows(editors: Iterable[Widget]) -> Container:
    """Stack editors beside their labels."""
    container = Container(widgets=list(editors))
    container.native.setObjectName(_ROWS)
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(3)
    return container


def align_labels(form: QWidget) -> None:
    """Give each group's labels one width. magicgui measures them before napari sets the font."""
    for group in form.findChildren(QWidget, _ROWS):
        labels = group.findChildren(QLabel)
        width = max(
            (label.fontMetrics().horizontalAdvance(label.text()) for label in labels), default=0
        )
        for label in labels:
            label.setFixedWidth(width + 6)


def ignore_wheel(form: QWidget) -> None:
    """Let the wheel scroll a form, where Qt would change the field under the mouse."""
    for field in form.findChildren(QWidget):
        if isinstance(field, QComboBox | QAbstractSpinBox) or (
            isinstance(field, QAbstractSlider) and not isinstance(field, QScrollBar)
        ):
            field.installEventFilter(_WheelFilter(field))


class _WheelFilter(QObject):
    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Wheel:
            event.ignore()  # so that it goes on to the scroll area
            return True
        return False


def wrapped(tooltip: str) -> str:
    """Mark a tooltip as rich text, which Qt breaks into lines."""
    return f"<p>{escape(tooltip)}</p>"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _options(name: str, field: FieldInfo) -> dict[str, Any]:
    return {"name": name, "label": field.title, "tooltip": wrapped(field.description or "")}


def _choice(name: str, field: FieldInfo, entries: Callable[[], list[tuple[str, Any]]]) -> Choice:
    auto = [(_AUTO, None)] * (field.default is None)
    choice = Choice(lambda: auto + entries(), **_options(name, field))
    choice.value = field.default
    return choice


def _editor(name: str, field: FieldInfo) -> Any:
    options, kinds = _options(name, field), alternatives(field.annotation)
    if kinds == [bool]:
        return CheckBox(value=field.default, **options)
    if all(get_origin(kind) is Literal or kind in (bool, type(None)) for kind in kinds):
        entries = [(str(value), value) for kind in kinds for value in get_args(kind)]
        entries += [("yes", True), ("no", False)] * (bool in kinds)
        return _choice(name, field, lambda: entries)
    editor = LineEdit(**options)
    if not field.is_required():
        editor.native.setPlaceholderText(_AUTO if field.default is None else _text(field.default))
    return editor


def _takes_many(field: FieldInfo) -> bool:
    return any(get_origin(kind) in (tuple, list) for kind in alternatives(field.annotation))


def _text(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
