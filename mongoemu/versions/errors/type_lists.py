"""When a field accepts several types, 8.0's error omits some. 7.0 and 8.3 list them all."""

from mongoemu.versions.errors.rewording import Rule

WHOLE_TYPE_LISTS = (
    Rule(14, r"(dropTarget' .* types '\[)", r"\1bool, binData"),
    Rule(14, r"(\$fill\.partitionBy' .* types '\[)", r"\1string, object"),
    Rule(14, r"(collMod\.expireAfterSeconds' .* types '\[)'", r"\1string, long'"),
    Rule(14, r"(dropIndexes\.index' .* type '(?!array).* types '\[string)", r"\1, object"),
    Rule(14, r"(create\.clusteredIndex' .* types '\[)", r"\1bool"),
)
