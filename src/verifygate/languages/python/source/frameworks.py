"""What the declarations of web frameworks, validators and ORMs mean. This is data: a new library is one more entry."""

from dataclasses import dataclass


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class Framework:
    """Whatever is not named here is behaviour.

    `described` keywords and class `attributes` speak to people, or lay out a schema. The calls in `laid_out`
    take only names and types by position, and those in `idle` change no result at all. `defaults` are keywords with
    the values that they have anyway. Each member of a list in `guards`, and each such decorator or base, is a rule
    of its own. `swaps` are values with a neighbour that means something else.
    """

    packages: frozenset[str]
    described: frozenset[str]
    attributes: frozenset[str] = frozenset()
    laid_out: frozenset[str] = frozenset()
    idle: frozenset[str] = frozenset()
    defaults: frozenset[str] = frozenset()
    guards: frozenset[str] = frozenset()
    swaps: tuple[tuple[str, str], ...] = ()


_OF_A_SCHEMA = "title description examples example json_schema_extra deprecated repr"
_OF_A_TABLE = "comment doc info index name key type_ autoincrement back_populates backref sort_order"
FRAMEWORKS = (
    Framework(_words("pydantic pydantic_settings"), _words(_OF_A_SCHEMA), guards=_words("validate_call")),
    Framework(
        _words("fastapi starlette"),
        _words(
            f"{_OF_A_SCHEMA} summary tags responses response_description operation_id include_in_schema openapi_extra"
            " openapi_examples openapi_tags version contact license_info terms_of_service servers scheme_name"
            " generate_unique_id_function"
        ),
        defaults=_words("status_code=200 status_code=HTTP_200_OK auto_error=True"),
        guards=_words("dependencies middleware requires"),
    ),
    Framework(
        _words("sqlalchemy flask_sqlalchemy"),
        _words(_OF_A_TABLE),
        _words("__tablename__"),
        laid_out=_words("mapped_column Column relationship ForeignKey"),
        idle=_words("Index"),
        defaults=_words("nullable=True"),
        guards=_words("__table_args__ validates listens_for"),
    ),
    Framework(
        _words("sqlmodel"),
        _words(f"{_OF_A_SCHEMA} index sa_type back_populates"),
        _words("__tablename__"),
        guards=_words("__table_args__"),
    ),
    Framework(
        _words("django"),
        _words(
            "help_text verbose_name label label_suffix widget error_messages violation_error_message db_index"
            " db_comment db_column db_tablespace related_name related_query_name description"
        ),
        _words(
            "verbose_name verbose_name_plural db_table db_table_comment default_related_name default_auto_field"
            " app_label indexes widgets labels help_texts error_messages help list_display list_display_links"
            " list_filter list_per_page list_select_related search_fields fieldsets date_hierarchy raw_id_fields"
            " autocomplete_fields filter_horizontal filter_vertical"
        ),
        laid_out=_words("ForeignKey OneToOneField ManyToManyField"),
        idle=_words("Index"),
        defaults=_words("editable=True required=True"),
        guards=_words(
            "validators constraints unique_together permission_required login_required user_passes_test atomic"
            " staff_member_required require_http_methods require_POST require_GET method_decorator csrf_protect"
            " LoginRequiredMixin PermissionRequiredMixin UserPassesTestMixin"
        ),
        swaps=(("CASCADE", "PROTECT"), ("PROTECT", "CASCADE"), ("RESTRICT", "CASCADE"), ("SET_NULL", "CASCADE")),
    ),
    Framework(
        _words("rest_framework"),
        _words("help_text label style initial error_messages html_cutoff_text description"),
        _words("ref_name"),
        defaults=_words("required=True status=200 status=HTTP_200_OK"),
        guards=_words(
            "validators permission_classes authentication_classes throttle_classes filter_backends read_only_fields"
        ),
    ),
    Framework(
        _words("drf_spectacular drf_yasg"),
        frozenset(),
        idle=_words("extend_schema extend_schema_view swagger_auto_schema"),
    ),
    Framework(
        _words("flask flask_login flask_jwt_extended"),
        _words("description import_name"),
        laid_out=_words("Flask Blueprint"),
        guards=_words("decorators methods login_required fresh_login_required jwt_required"),
    ),
)
# A query's method that takes a lock, and what leaves the same query without it.
LOCKS = {"with_for_update": "", "select_for_update": ".all()"}
