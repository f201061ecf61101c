package frame

import (
	"reflect"
	"strings"
)

// Schema is the part of JSON Schema that tools use.
type Schema struct {
	Type        string             `json:"type"`
	Description string             `json:"description,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
}

// SchemaOf derives a tool's schema from its arguments, so that the two cannot
// drift apart. A field is required unless it is omitempty. The tags desc and
// enum describe it, and desc:"-" keeps it from models.
func SchemaOf[Args any]() *Schema { return schemaOf(reflect.TypeFor[Args]()) }

func schemaOf(t reflect.Type) *Schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Bool:
		return &Schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &Schema{Type: "integer"}
	case reflect.Float64:
		return &Schema{Type: "number"}
	case reflect.Slice:
		return &Schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Struct:
		return objectSchema(t)
	default:
		return &Schema{Type: "string"}
	}
}

func objectSchema(t reflect.Type) *Schema {
	object := &Schema{Type: "object", Properties: map[string]*Schema{}}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" || field.Tag.Get("desc") == "-" {
			continue
		}
		property := schemaOf(field.Type)
		property.Description = field.Tag.Get("desc")
		if values := field.Tag.Get("enum"); values != "" {
			property.Enum = strings.Split(values, ",")
		}
		object.Properties[name] = property
		if options != "omitempty" {
			object.Required = append(object.Required, name)
		}
	}
	return object
}
