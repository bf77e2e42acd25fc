#include "frontend/clang/describe.hpp"

#include <fmt/format.h>

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/Expr.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>

namespace ferry::frontend {
namespace {

using abi::Field;
using detail::Shape;

/// A larger array is one opaque field: nobody gives it a column for each element.
constexpr std::uint64_t max_fields = 4096;

std::string join(const std::string& path, llvm::StringRef name) {
  return path.empty() || name.empty() ? path + name.str() : path + "." + name.str();
}

class Flattener {
 public:
  explicit Flattener(const clang::ASTContext& context) : context_(context) {}

  void add(clang::QualType type, const std::string& path, std::uint64_t bit, unsigned bit_width = 0) {
    if (const clang::ConstantArrayType* array = context_.getAsConstantArrayType(type)) {
      if (!is_plain_char(array->getElementType()) && fields.size() + array->getZExtSize() <= max_fields) {
        return add_elements(array->getElementType(), array->getZExtSize(), path, bit);
      }
    } else if (const auto* complex = type->getAs<clang::ComplexType>()) {
      add(complex->getElementType(), join(path, "re"), bit);
      add(complex->getElementType(), join(path, "im"), bit + context_.getTypeSize(complex->getElementType()));
      fields.end()[-2].is_complex_part = fields.back().is_complex_part = true;
      return;
    } else if (const clang::RecordDecl* record = type->getAsRecordDecl();
               record != nullptr && !record->isUnion()) {
      return add_record(*record->getDefinition(), path, bit);
    }
    Field field{path,
                kind_of(type),
                static_cast<std::uint32_t>(bit / 8),
                static_cast<std::uint32_t>(context_.getTypeSize(type) / 8),
                static_cast<std::uint8_t>(bit % 8),
                static_cast<std::uint8_t>(bit_width),
                {}};
    if (const clang::EnumDecl* enumeration = type->getAsEnumDecl()) {
      for (const clang::EnumConstantDecl* constant : enumeration->enumerators()) {
        field.enumerators.emplace_back(constant->getName(),
                                       constant->getInitVal().extOrTrunc(64).getZExtValue());
      }
    }
    fields.push_back(std::move(field));
  }

  std::vector<Field> fields;

 private:
  static bool is_plain_char(clang::QualType type) {
    return type->isSpecificBuiltinType(clang::BuiltinType::Char_S) ||
           type->isSpecificBuiltinType(clang::BuiltinType::Char_U);
  }

  Field::Kind kind_of(clang::QualType type) const {
    if (const clang::ConstantArrayType* array = context_.getAsConstantArrayType(type)) {
      return is_plain_char(array->getElementType()) ? Field::text : Field::opaque;
    }
    if (type->isBooleanType()) return Field::boolean;
    if (is_plain_char(type)) return Field::character;
    if (type->isBitIntType() || type->isBFloat16Type()) return Field::opaque;
    if (type->isIntegralOrEnumerationType()) {
      return type->isSignedIntegerOrEnumerationType() ? Field::signed_integer : Field::unsigned_integer;
    }
    if (type->isSpecificBuiltinType(clang::BuiltinType::LongDouble)) return Field::extended;
    return type->isRealFloatingType() ? Field::floating : Field::opaque;
  }

  void add_elements(clang::QualType type, std::uint64_t count, const std::string& path, std::uint64_t bit) {
    for (std::uint64_t index = 0; index < count; ++index) {
      add(type, fmt::format("{}[{}]", path, index), bit + index * context_.getTypeSize(type));
    }
  }

  void add_record(const clang::RecordDecl& record, const std::string& path, std::uint64_t bit) {
    const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&record);
    if (const auto* derived = llvm::dyn_cast<clang::CXXRecordDecl>(&record)) {
      if (derived->isDynamicClass()) {
        fields.push_back(
            {join(path, "(virtual table)"), Field::opaque, static_cast<std::uint32_t>(bit / 8), 8, 0, 0, {}});
        return;
      }
      for (const clang::CXXBaseSpecifier& base : derived->bases()) {
        add(base.getType(), path,
            bit + context_.toBits(layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl())));
      }
    }
    for (const clang::FieldDecl* member : record.fields()) {
      if (member->isUnnamedBitField() || member->getType()->isIncompleteArrayType()) continue;
      // std::array and std::complex wrap one member, whose name is not the user's business.
      const bool wrapped = record.isInStdNamespace() && member->getName().starts_with("_M_");
      add(member->getType(), wrapped ? path : join(path, member->getName()),
          bit + layout.getFieldOffset(member->getFieldIndex()),
          member->isBitField() ? member->getBitWidthValue() : 0);
    }
  }

  const clang::ASTContext& context_;
};

Shape::Kind shape_kind(clang::QualType type) {
  if (type->isBooleanType()) return Shape::boolean;
  if (type->isPointerType()) return Shape::pointer;
  if (type->isRealFloatingType()) return Shape::floating;
  if (!type->isIntegralOrEnumerationType()) return Shape::record;
  return type->isSignedIntegerOrEnumerationType() ? Shape::signed_integer : Shape::unsigned_integer;
}

clang::QualType element_type(clang::QualType type) {
  return type->isPointerType() || type->isReferenceType() ? type->getPointeeType() : type;
}

bool has_size(clang::QualType type) {
  return !type->isIncompleteType() && !type->isFunctionType() && type->isConstantSizeType();
}

/// `double w[3]` is a pointer to the compiler, but it says how much it points to.
clang::QualType declared_type(const clang::ParmVarDecl& parameter) {
  const clang::QualType written = parameter.getOriginalType();
  return written->isConstantArrayType() ? parameter.getASTContext().getPointerType(written)
                                        : parameter.getType();
}

abi::Parameter describe(const clang::ASTContext& context, clang::QualType type, std::string name) {
  const clang::QualType element = element_type(type);
  abi::Parameter parameter{std::move(name), type.getAsString(context.getPrintingPolicy()), {}, false, {}};
  parameter.shape.indirect = element != type;
  if (!has_size(element)) return parameter;
  parameter.shape.kind = shape_kind(context.getBaseElementType(element));
  parameter.shape.size = context.getTypeSizeInChars(element).getQuantity();
  parameter.shape.alignment = context.getTypeAlignInChars(element).getQuantity();
  parameter.writable =
      parameter.shape.indirect && !element.isConstant(context) && !type->isRValueReferenceType();
  Flattener flattener(context);
  flattener.add(element, "", 0);
  parameter.fields = std::move(flattener.fields);
  return parameter;
}

bool refers_to(const clang::Expr& expression, const clang::ParmVarDecl& parameter) {
  const auto* reference = llvm::dyn_cast<clang::DeclRefExpr>(expression.IgnoreParenImpCasts());
  return reference != nullptr && reference->getDecl() == &parameter;
}

/// Whether the code may reach past the one element that a pointer parameter is given. A pointer to a number
/// is taken for an array unless it is only ever dereferenced; a pointer to a struct, only if it is indexed or
/// moved.
bool used_as_array(const clang::Stmt& code, const clang::ParmVarDecl& parameter, bool to_struct) {
  if (const auto* subscript = llvm::dyn_cast<clang::ArraySubscriptExpr>(&code);
      subscript != nullptr && refers_to(*subscript->getBase(), parameter)) {
    const auto* index = llvm::dyn_cast<clang::IntegerLiteral>(subscript->getIdx()->IgnoreParenImpCasts());
    return index == nullptr || !index->getValue().isZero();
  }
  if (const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(&code);
      unary != nullptr && refers_to(*unary->getSubExpr(), parameter)) {
    return unary->getOpcode() != clang::UO_Deref && unary->getOpcode() != clang::UO_LNot;
  }
  if (const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(&code);
      binary != nullptr &&
      (refers_to(*binary->getLHS(), parameter) || refers_to(*binary->getRHS(), parameter))) {
    if (binary->isAdditiveOp() || binary->isCompoundAssignmentOp()) return true;
    if (binary->isEqualityOp()) return false;
  }
  if (const auto* reference = llvm::dyn_cast<clang::DeclRefExpr>(&code)) {
    return reference->getDecl() == &parameter && !to_struct;
  }
  const auto* choice = llvm::dyn_cast<clang::IfStmt>(&code);
  return llvm::any_of(code.children(), [&](const clang::Stmt* child) {
    const bool null_test =
        choice != nullptr && child == choice->getCond() && refers_to(*choice->getCond(), parameter);
    return child != nullptr && !null_test && used_as_array(*child, parameter, to_struct);
  });
}

bool is_array(const clang::FunctionDecl& function, const clang::ParmVarDecl& parameter) {
  return parameter.getType()->isPointerType() && !parameter.getOriginalType()->isConstantArrayType() &&
         used_as_array(*function.getBody(), parameter, element_type(parameter.getType())->isRecordType());
}

std::string why_not_an_element(const clang::ASTContext& context, clang::QualType type) {
  const clang::QualType element = element_type(type);
  if (!has_size(element)) return "points to something of no known size";
  // std::pair and std::tuple have assignments of their own, but are still made by copying bytes.
  const bool plain = element.isTriviallyCopyableType(context) ||
                     (element.isTriviallyCopyConstructibleType(context) && !element.isDestructedType());
  if (!plain) return "cannot be copied as plain bytes";
  return "";
}

std::string why_not_a_result(const clang::FunctionDecl& function) {
  const clang::QualType result = function.getReturnType();
  if (result->isVoidType()) return "";
  if (result->isPointerType() && !element_type(result)->isRecordType()) return "may be an array";
  return why_not_an_element(function.getASTContext(), result);
}

std::string why_unmappable(const clang::FunctionDecl& function) {
  const clang::ASTContext& context = function.getASTContext();
  constexpr const char* remedy = "; wrap it in a function that takes and returns numbers or plain structs";
  if (function.isVariadic()) return std::string("it takes a variable number of arguments") + remedy;
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    std::string why = why_not_an_element(context, parameter->getType());
    if (why.empty() && is_array(function, *parameter)) {
      why = "may be used as an array, and an item has one element";
    }
    if (!why.empty())
      return fmt::format("its parameter '{}' {}{}", parameter->getNameAsString(), why, remedy);
  }
  const std::string why = why_not_a_result(function);
  return why.empty() ? "" : "its result " + why + remedy;
}

}  // namespace

bool can_have_body(const clang::FunctionDecl& function) {
  return !function.isVariadic() && why_not_a_result(function).empty() &&
         llvm::all_of(function.parameters(), [&](const clang::ParmVarDecl* parameter) {
           const clang::QualType type = parameter->getType();
           return element_type(type) != type || why_not_an_element(function.getASTContext(), type).empty();
         });
}

abi::Signature describe(const clang::FunctionDecl& function) {
  const clang::ASTContext& context = function.getASTContext();
  const clang::PresumedLoc place = context.getSourceManager().getPresumedLoc(function.getLocation());
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;

  abi::Signature signature;
  llvm::raw_string_ostream name(signature.name);
  function.printQualifiedName(name, policy);
  signature.location = fmt::format("{}:{}", place.getFilename(), place.getLine());
  for (const auto [index, parameter] : llvm::enumerate(function.parameters())) {
    // An old-style definition receives its arguments promoted, as its prototype says.
    const auto* prototype = function.getType()->getAs<clang::FunctionProtoType>();
    const bool promoted = prototype != nullptr && parameter->isKNRPromoted();
    signature.parameters.push_back(describe(
        context, promoted ? prototype->getParamType(index) : declared_type(*parameter),
        parameter->getName().empty() ? fmt::format("argument{}", index + 1) : parameter->getNameAsString()));
    signature.parameters.back().is_array = is_array(function, *parameter);
  }
  signature.result = describe(context, function.getReturnType(), function.getNameAsString());
  signature.result.writable = false;
  signature.unmappable = why_unmappable(function);
  return signature;
}

}  // namespace ferry::frontend
